#include <filesystem>

#include "base/io/file.hpp"
#include "base/io/output.hpp"
#include "base/io/temporary_directory.hpp"
#include "mail/mailbox/directory_reader.hpp"
#include "mail/mailbox/folder_role.hpp"
#include "mail/mailbox/maildir.hpp"
#include "mail/mailbox/mbox.hpp"
#include "mail/mailbox/message_labeler.hpp"
#include "mail/mailbox/move_file.hpp"
#include "mail/mailbox/tree_walker.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

using namespace mailbox;
using StringList = std::vector<std::string>;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the tests concatenate it.
const std::string kSeparator = "From a@example.org Mon Jan  1 00:00:00 2024\n";

StringList split_mbox(const std::string& mbox) {
  Input input(std::make_unique<SingleByteStream>(mbox));
  MboxReader reader(input);
  StringList messages;
  while (const auto message = reader.read_next_message()) messages.emplace_back(*message);
  return messages;
}

TEST_CASE("an mbox is split at its separators, and not at a sentence that starts with From") {
  const std::string first = kSeparator + "Subject: a\n\nFrom here on\n>From quoted\n";
  const std::string second = kSeparator + "Subject: b\n\ntext\n";
  CHECK(split_mbox(first + '\n' + second + '\n') == StringList{first, second});
  CHECK(split_mbox(first + second) == StringList{first, second});
  CHECK(split_mbox("\xEF\xBB\xBF" + convert_to_crlf(first + '\n' + second)) ==
        StringList{convert_to_crlf(first), convert_to_crlf(second)});
}

TEST_CASE("Content-Length is trusted only if it ends at the next separator") {
  const std::string nested_message = kSeparator + "Subject: quoted\n\ntext\n";
  const auto count_messages = [&](std::size_t content_length) {
    return split_mbox(kSeparator + "Content-Length: " + std::to_string(content_length) + "\n\n" +
                      nested_message + '\n' + nested_message)
        .size();
  };
  CHECK(count_messages(nested_message.size()) == 2);
  CHECK(count_messages(nested_message.size() - 5) == 3);
}

TEST_CASE("a folder's name determines its role, and the longest matching setting overrides it") {
  const auto get_role = [](const char* name, const std::vector<RoleSetting>& settings = {}) {
    return get_folder_role(parse_folder_name(name), settings);
  };
  for (const char* name : {"Junk", "INBOX.Spam", "[Gmail]/Spam", "Junk/2024", "Indésirables"})
    CHECK_MESSAGE(get_role(name) == Label::spam, name);
  for (const char* name : {"Trash", "Drafts/Old", "Lists/Spam", "Spam-2024"})
    CHECK_MESSAGE(!get_role(name).has_value(), name);
  for (const char* name : {"INBOX", "Archive", "Junk/Not spam"})
    CHECK_MESSAGE(get_role(name) == Label::ham, name);
  const std::vector<RoleSetting> settings{{"lists/garden", Label::ham}, {".Lists", {}}};
  CHECK(get_role("Lists/Garden/Roses", settings) == Label::ham);
  CHECK_FALSE(get_role("Lists/Cars", settings).has_value());
}

TEST_CASE("Maildir names: flags, keywords and modified UTF-7") {
  const MaildirName name("1.M2.host,S=9!2,RSb");
  CHECK(name.unique_name == "1.M2.host,S=9");
  CHECK(parse_junk_keywords(name, {"$NotJunk", "Junk"}).label == Label::spam);
  CHECK_FALSE(parse_junk_keywords(MaildirName("1:2,ab"), {"$NotJunk", "Junk"}).label);
  CHECK(MaildirName("1.host,S=2,W=3").flags.empty());
  CHECK(split_folder_name(".Lists.Entw&APw-rfe") == StringList{"Lists", "Entwürfe"});
}

struct RecordingReceiver : Receiver {
  StringList item_names;
  StringList error_messages;
  void on_item(const Item& item) override {
    item_names.emplace_back(item.name.substr(item.name.rfind('/') + 1));
  }
  void on_file_error(const Error& error) override { error_messages.emplace_back(error.what()); }
  void on_skipped(std::string_view /*name*/, std::string_view /*what*/) override {}
};

TEST_CASE("a directory tree is traversed once, in order, despite symlinks, up to a maximum depth") {
  const TemporaryDirectory temporary_directory;
  const std::string root = temporary_directory.get_file_path("Maildir");
  for (const char* file : {"cur/10", "cur/9", "tmp/undelivered", ".Junk/cur/spam"}) {
    create_private_directories(std::filesystem::path(join_path(root, file)).parent_path());
    write_file(join_path(root, file), "Subject: a\n\ntext\n");
  }
  std::filesystem::create_directory_symlink(root, root + "/.Loop");
  std::string deep_path = root;
  for (std::size_t depth = 0; depth <= kMaxDirectoryDepth; ++depth) deep_path += "/d";
  create_private_directories(deep_path);

  RecordingReceiver ham_receiver;
  MessageLabeler({.label = Label::ham}, ham_receiver).read_source_directory(root);
  CHECK(ham_receiver.item_names == StringList{"9", "10"});
  CHECK(ham_receiver.error_messages ==
        StringList{deep_path + ": directory depth exceeds the limit of 100"});
  CHECK(find_maildirs(root, [](const Error&) {}).size() == 2);
  CHECK_THROWS_AS(read_mail_directory(temporary_directory.get_file_path("missing"), ham_receiver),
                  Error);
}

TEST_CASE("a move never overwrites an existing file") {
  const TemporaryDirectory temporary_directory;
  write_file(temporary_directory.get_file_path("a"), "first");
  write_file(temporary_directory.get_file_path("b"), "second");
  CHECK(move_file(temporary_directory.get_file_path("a"), temporary_directory.get_file_path("b"),
                  temporary_directory.get_file_path("")) == MoveResult::target_exists);
  CHECK(move_file(temporary_directory.get_file_path("a"), temporary_directory.get_file_path("c"),
                  temporary_directory.get_file_path("")) == MoveResult::moved);
  CHECK(move_file(temporary_directory.get_file_path("a"), temporary_directory.get_file_path("d"),
                  temporary_directory.get_file_path("")) == MoveResult::source_missing);
  CHECK(read_file(temporary_directory.get_file_path("b")) +
            read_file(temporary_directory.get_file_path("c")) ==
        "secondfirst");
}

}  // namespace
}  // namespace chaff::test
