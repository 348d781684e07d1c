# Reports a move to chaffd, which derives the label, if any, from the two folder names.
require ["vnd.dovecot.pipe", "vnd.dovecot.imapsieve", "imapsieve", "copy", "environment", "variables"];
if environment :matches "vnd.dovecot.mailbox-from" "*" { set "from" "${1}"; }
if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }

# Skips deletion and archiving, which happen in bulk and would start one process per message.
if anyof (string :is "${to}" "Trash",
          allof (string :matches "${to}" "Archive*", string :is "${from}" ["INBOX", "Sent"])) {
  stop;
}
pipe :copy "learn" ["${from}", "${to}"];
