# Moves spam to Junk. Runs after the user's own rules, and only if they have not moved the message.
require ["fileinto", "mailbox"];
if header :matches "X-Chaff" "spam;*" {
  fileinto :create "Junk";
}
