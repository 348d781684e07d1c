#include "support.hpp"

#include <cstdlib>

#include "base/io/input.hpp"
#include "mail/mailbox/corpus_index.hpp"
#include "mail/mailbox/directory.hpp"
#include "tokenizer/tokenizer.hpp"
#include "tokenizer/word_reader.hpp"

namespace chaff::test {

std::string read_file(const std::string& path) {
  return std::string(Input::open(path).peek(std::string::npos));
}

std::string convert_to_crlf(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '\n' && !result.ends_with('\r')) result += '\r';
    result += c;
  }
  return result;
}

std::string join_feature_texts(std::string_view message, std::string_view kind) {
  std::vector<tokenizer::FeatureName> names;
  tokenizer::tokenize_message(message, ModelKind::standard, &names);
  std::string texts;
  for (const auto& name : names) texts += name.kind == kind ? name.text + ' ' : "";
  return texts;
}

std::string extract_words(std::string_view text) {
  std::string words;
  mail::WorkBudget budget;
  tokenizer::WordReader reader(text, budget);
  for (tokenizer::Word word; reader.read_word(word);) {
    if (word.type != tokenizer::WordType::undecodable) words.append(word.text) += ' ';
  }
  return words;
}

std::string find_corpus_directory(std::string_view name) {
  const char* root = std::getenv("CHAFF_CORPORA");
  const std::string directory = root == nullptr ? "" : mailbox::join_path(root, name);
  return mailbox::is_directory(directory) ? directory : "";
}

std::vector<std::string> list_corpus_files(std::string_view name) {
  std::vector<std::string> files;
  mailbox::for_each_listed_file(
      find_corpus_directory(name) + "/index",
      [&files](Label, const std::string& path) { files.push_back(path); });
  return files;
}

}  // namespace chaff::test
