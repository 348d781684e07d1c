"""One interface to a mail account, synced either by `chaff sync` or by `chaff-imap`."""

import itertools
import time

from support import create_maildir, write_file

FOLDERS = ("INBOX", "Junk", "Sent", "Trash", "Archive")
KEYWORDS = ("$Junk", "NonJunk", "$Classified")
MAILDIR_FLAGS = {r"\Seen": "S", r"\Flagged": "F", r"\Answered": "R", **dict(zip(KEYWORDS, "abc"))}


class MaildirAccount:
    """Filtered by `scan --move-spam`, on a file system without extended attributes."""

    def __init__(self, chaff, root):
        self.chaff, self.root, self.file_numbers = chaff, root, itertools.count()
        self.paths = {}
        keywords = "".join(f"{index} {name}\n" for index, name in enumerate(KEYWORDS))
        for folder in FOLDERS:
            create_maildir(self.get_directory(folder))
            write_file(self.get_directory(folder) / "dovecot-keywords", keywords)

    def get_directory(self, folder):
        return self.root if folder == "INBOX" else self.root / f".{folder}"

    def find_file(self, message, folder):
        paths = self.get_directory(folder).glob("[cn][ue][rw]/*")
        return next((path for path in paths if path.read_bytes() == message), None)

    def make_file_name(self, unique_name, flags):
        letters = "".join(sorted(MAILDIR_FLAGS[flag] for flag in flags.split()))
        return f"cur/{unique_name}:2,{letters}" if flags else f"new/{unique_name}"

    def deliver_message(self, message, folder="INBOX", flags=""):
        name = self.make_file_name(f"{next(self.file_numbers)}.host", flags)
        write_file(self.get_directory(folder) / name, message)

    def set_flags(self, message, folder, flags):
        path = self.find_file(message, folder)
        path.rename(path.parent.parent / self.make_file_name(path.name.split(":")[0], flags))

    def move_messages(self, messages, source, destination):
        remaining = set(messages)
        for path in list(self.get_directory(source).glob("[cn][ue][rw]/*")):
            if (message := path.read_bytes()) in remaining:
                name = f"cur/{next(self.file_numbers)}.host:2,{path.name.partition(':2,')[2]}"
                write_file(self.get_directory(destination) / name, message)
                path.unlink()

    def has_message(self, folder, message):
        return self.find_file(message, folder) is not None

    def move_spam(self, *arguments):
        self.chaff("scan", self.root, "--move-spam", self.get_directory("Junk"), *arguments)

    def sync(self, *arguments):
        self.chaff("sync", self.root, *arguments)

    def filter_mail(self):
        self.sync()
        self.move_spam()
        self.sync()


class ImapAccount:
    def __init__(self, imap, client):
        self.imap, self.client = imap, client
        client.create("Archive")
        self.has_message = client.has_message

    def deliver_message(self, message, folder="INBOX", flags=""):
        self.client.deliver_message(message, folder, f"({flags})" if flags else "")

    def set_flags(self, message, folder, flags):
        self.client.run_uid_command(message, folder, "STORE", "FLAGS", f"({flags})")

    def move_messages(self, messages, source, destination):
        selected = set(messages)
        uids = [uid for text, uid, _ in self.client.fetch_messages(source) if text in selected]
        self.client.select(source)
        assert self.client.uid("MOVE", ",".join(uids), destination)[0] == "OK"

    def sync(self, *arguments):
        self.imap.run_once(*arguments)

    def filter_mail(self):
        self.sync()
        time.sleep(1)  # INTERNALDATE has a resolution of one second.
