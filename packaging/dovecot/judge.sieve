# Classifies the message again with the recipient's user store, whatever address it was sent to.
# Mail without a verdict is from the site's own users. If chaffd is down, the first verdict is kept.
require ["vnd.dovecot.filter"];
if exists "X-Chaff" {
  filter "judge";
}
