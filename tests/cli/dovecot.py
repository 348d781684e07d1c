"""A private Dovecot instance on loopback with one account, and an IMAP client for it."""

import imaplib
import os
import re
import socket
import subprocess
import time
from pathlib import Path

from ports import find_free_port

USER, PASSWORD = "me@example.org", 'sé "cret\\'
MAIL_OWNER_ID = 65534
EXTENSIONS = "MOVE UIDPLUS IDLE CONDSTORE ESEARCH SPECIAL-USE LIST-EXTENDED NAMESPACE".split()


def make_certificate(directory: Path, hostname: str = "localhost", validity_days: int = 2) -> None:
    """Writes a CA certificate (ca.pem), and server.pem and server.key signed by that CA."""
    key_options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    script = f"""
        openssl req -x509 {key_options} -subj /CN=authority -keyout ca.key -out ca.pem
        openssl req {key_options} -subj /CN=mail -addext subjectAltName=DNS:{hostname} \
          -keyout server.key |
          openssl x509 -req -CA ca.pem -CAkey ca.key -copy_extensions copy \
          -days {validity_days} >server.pem
    """
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True, capture_output=True)


class Dovecot:
    def __init__(
        self,
        directory: Path,
        disabled_extensions: str = "",
        separator: str = "/",
        junk_folder: str = "Junk",
        settings: str = "",
    ) -> None:
        self.directory, self.junk_folder = directory, junk_folder
        self.port, self.tls_port = find_free_port(), find_free_port()
        self.maildir = directory / "home/Maildir"
        self.maildir.mkdir(parents=True)
        if not (directory / "server.pem").exists():
            make_certificate(directory)
        (directory / "passwords").write_text(f"{USER}:{{PLAIN.HEX}}{PASSWORD.encode().hex()}\n")
        extensions = " ".join(
            name for name in EXTENSIONS if name not in disabled_extensions.split()
        )
        (directory / "dovecot.conf").write_text(
            f"""
            base_dir = {directory}/run
            state_dir = {directory}/run
            log_path = {directory}/dovecot.log
            protocols = imap
            listen = 127.0.0.1
            ssl_cert = <{directory}/server.pem
            ssl_key = <{directory}/server.key
            auth_failure_delay = 0
            mail_fsync = never
            mail_max_userip_connections = 0
            imap_capability = IMAP4rev1 {extensions}
            mail_location = maildir:~/Maildir
            passdb {{\n driver = passwd-file\n args = {directory}/passwords\n }}
            userdb {{
              driver = static
              args = uid={MAIL_OWNER_ID} gid={MAIL_OWNER_ID} home={directory}/home
            }}
            service imap-login {{
              inet_listener imap {{\n port = {self.port}\n }}
              inet_listener imaps {{\n port = {self.tls_port}\n }}
            }}
            namespace inbox {{
              inbox = yes
              separator = {separator}
              mailbox "{junk_folder}" {{\n special_use = \\Junk\n auto = create\n }}
              mailbox Sent {{\n special_use = \\Sent\n auto = create\n }}
              mailbox Trash {{\n special_use = \\Trash\n auto = create\n }}
            }}
            {settings}
            """
        )
        self.chown_home()

    def chown_home(self) -> None:
        subprocess.run(
            ["chown", "-R", f"{MAIL_OWNER_ID}:{MAIL_OWNER_ID}", self.directory / "home"], check=True
        )

    def __enter__(self) -> "Dovecot":
        self.process = subprocess.Popen(
            ["/usr/sbin/dovecot", "-Fc", self.directory / "dovecot.conf"]
        )
        deadline = time.monotonic() + 30
        while True:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                return self
            except ConnectionError:
                assert self.process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def populate_folder(self, folder: str, messages: list[bytes], flags: str = "S") -> None:
        """Writes 30-day-old messages directly to the Maildir, which is faster than APPEND."""
        path = self.maildir / ("" if folder == "INBOX" else f".{folder}")
        for subdirectory in ("cur", "new", "tmp"):
            (path / subdirectory).mkdir(parents=True, exist_ok=True)
        first_timestamp = int(time.time()) - 30 * 86400
        for timestamp, message in enumerate(messages, first_timestamp):
            file = path / f"cur/{timestamp}.M1P1.host:2,{flags}"
            file.write_bytes(message)
            os.utime(file, (timestamp, timestamp))
        self.chown_home()


class ImapClient(imaplib.IMAP4):
    """Simulates the user's mail client. Identifies messages by content, with LF line endings."""

    def __init__(self, port: int) -> None:
        super().__init__("127.0.0.1", port, timeout=120)
        self.authenticate("PLAIN", lambda _: f"\0{USER}\0{PASSWORD}".encode())

    def deliver_message(
        self, message: bytes, folder: str = "INBOX", flags: str = "", age_seconds: int = 0
    ) -> None:
        date = imaplib.Time2Internaldate(time.time() - age_seconds)
        assert self.append(folder, flags, date, message)[0] == "OK"

    def fetch_messages(self, folder: str) -> list[tuple[bytes, str, set[str]]]:
        """Returns (content, UID, flags) for each message in `folder`."""
        assert self.select(folder, readonly=True)[0] == "OK"
        messages = []
        for part in self.uid("FETCH", "1:*", "(UID FLAGS BODY.PEEK[])")[1]:
            if isinstance(part, tuple):
                uid, flags = re.findall(r"UID (\d+) FLAGS \((.*?)\)", part[0].decode())[0]
                messages.append(
                    (part[1].replace(b"\r\n", b"\n"), uid, {*flags.split()} - {"\\Recent"})
                )
        return messages

    def has_message(self, folder: str, message: bytes) -> bool:
        return any(message == candidate for candidate, _, _ in self.fetch_messages(folder))

    def run_uid_command(self, message: bytes, folder: str, command: str, *arguments: str) -> None:
        uid = next(uid for candidate, uid, _ in self.fetch_messages(folder) if candidate == message)
        self.select(folder)
        assert self.uid(command, uid, *arguments)[0] == "OK"
