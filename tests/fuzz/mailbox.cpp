// Fuzzes the mbox splitter, the .emlx wrapper and the table reader.

#include "fuzz.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/mailbox/mbox.hpp"
#include "mail/table/table_layout.hpp"

using namespace chaff;

void fuzz_input(std::string_view bytes) {
  Input single_message_input(bytes);
  assert_invariant(mailbox::peek_message(single_message_input).size() <= bytes.size());

  Input input(bytes);
  mailbox::MboxReader reader(input);
  std::size_t total_bytes = 0;
  while (const auto message = reader.read_next_message()) {
    total_bytes += message->size();
    mailbox::get_hidden_message_reason(*message);
  }
  assert_invariant(total_bytes <= bytes.size());

  try {
    const auto layout =
        table::detect_layout("table", bytes, {.needs_labels = bytes.size() % 2 == 0});
    assert_invariant(layout.text_column < layout.column_count);
  } catch (const Error& error) {
    assert_invariant(error.get_kind() == ErrorKind::invalid_data);
  }
}
