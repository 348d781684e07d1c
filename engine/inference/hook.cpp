#include "engine/inference/hook.hpp"

#include <new>

#include "base/io/output.hpp"
#include "mail/mailbox/mail_file.hpp"

namespace chaff::inference {

ClassificationResult classify_or_unsure(
    Input& input, const std::function<ClassificationResult(std::string_view)>& classify_callback) {
  std::string_view message;
  try {
    message = mailbox::peek_message(input);
  } catch (const std::bad_alloc&) {
    return make_error_result("out of memory");  // The buffered input can still be copied.
  }
  return classify_or_unsure([&] { return classify_callback(message); });
}

void deliver_message(Input& input, const mail::HeaderEdit& edit) {
  Output output;
  mail::copy_with_header_edit(input, edit, [&](std::string_view bytes) { output.write(bytes); });
  output.flush();
}

}  // namespace chaff::inference
