"""Private Postfix and Dovecot instances on loopback, configured from the documentation."""

import contextlib
import imaplib
import os
import re
import shutil
import smtplib
import socket
import subprocess

from docs import get_doc_block, replace_substrings
from server import find_free_port, wait_until
from support import NOBODY_ID, REPOSITORY_ROOT, write_file

POSTFIX_SERVICES = """pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
lmtp unix - - n - - lmtp
postlog unix-dgram n - n - 1 postlogd
"""
DOVECOT_SETTINGS = {
    "2.3": """
        mail_location = maildir:~/Maildir
        passdb {\n driver = static\n args = password=secret\n }
        userdb {\n driver = static\n args = uid=OWNER gid=OWNER home=VMAIL/%d/%n\n }
        plugin {\n sieve = ~/own.sieve\n }""",
    "2.4": """
        mail_driver = maildir
        mail_path = ~/Maildir
        passdb static {\n password = secret\n }
        userdb static {
          fields {\n uid = OWNER\n gid = OWNER\n home = VMAIL/%{user|domain}/%{user|username}\n }
        }
        sieve_script own {\n path = ~/own.sieve\n }""",
}


def is_listening(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True


class MailServer:
    def __init__(self, directory, ports):
        self.directory = directory
        self.smtp_port, self.imap_port = find_free_port(), find_free_port()
        version = subprocess.run(["/usr/sbin/dovecot", "--version"], capture_output=True, text=True)
        self.version = version.stdout[:3]
        self.replacements = {
            "/etc/chaff": directory / "etc",
            "/var/lib/chaff": directory / "stores",
            "/var/vmail": directory / "vmail",
            "/var/spool/postfix": directory / "queue",
            "/usr/share/chaff": directory,
            "dovecot-2.3": f"dovecot-{self.version}",
            "chgrp chaff": "chgrp daemon",
            "chgrp vmail": f"chgrp {NOBODY_ID}",
            "11332": ports["milter"],
            "11333": ports["http"],
            "1783": ports["spamd"],
        }
        self.config = write_file(
            directory / "etc/chaff.conf", get_doc_block("chaffd-config", self.replacements)
        )
        for name, owner in (("stores", "daemon"), ("vmail", NOBODY_ID), ("data", "postfix")):
            (directory / name).mkdir()
            shutil.chown(directory / name, owner, "daemon")

    def get_home(self, user):
        return self.directory / "vmail/example.net" / user

    def read_delivered_messages(self, user, folder="."):
        return [path.read_bytes() for path in self.get_home(user).glob(f"Maildir/{folder}/new/*")]

    @contextlib.contextmanager
    def run_dovecot(self):
        directory = self.directory
        for path in (REPOSITORY_ROOT / "packaging/dovecot").iterdir():
            copy = write_file(
                directory / "dovecot" / path.name,
                replace_substrings(path.read_text(), self.replacements),
            )
            shutil.copymode(path, copy)
        subprocess.run(["chown", "-R", f"{NOBODY_ID}:{NOBODY_ID}", directory / "vmail"], check=True)
        version_settings = "dovecot_config_version = 2.4.0\ndovecot_storage_version = 2.4.0"
        placeholders = {"OWNER": NOBODY_ID, "VMAIL": directory / "vmail"}
        config = write_file(
            directory / "dovecot.conf",
            f"""{version_settings if self.version == "2.4" else ""}
            base_dir = {directory}/run
            state_dir = {directory}/run
            log_path = {directory}/dovecot.log
            protocols = imap lmtp
            listen = 127.0.0.1
            ssl = no
            mail_fsync = never
            {replace_substrings(DOVECOT_SETTINGS[self.version], placeholders)}
            service imap-login {{\n inet_listener imap {{\n port = {self.imap_port}\n }}\n }}
            service auth {{
              unix_listener {directory}/queue/private/auth {{\n mode = 0666\n }}
            }}
            {get_doc_block("dovecot", self.replacements)}""",
        )
        with subprocess.Popen(["/usr/sbin/dovecot", "-F", "-c", config]) as process:
            try:
                wait_until(lambda: is_listening(self.imap_port))
                yield
            finally:
                process.terminate()
                print((directory / "dovecot.log").read_text()[-2000:])

    @contextlib.contextmanager
    def run_postfix(self, extra_settings=""):
        directory = self.directory
        (directory / "queue").mkdir()
        smtpd = f"127.0.0.1:{self.smtp_port} inet n - n - - smtpd"
        write_file(directory / "postfix/master.cf", f"{smtpd}\n{POSTFIX_SERVICES}")
        settings = f"""
            compatibility_level = 3.6
            queue_directory = {directory}/queue
            data_directory = {directory}/data
            maillog_file_prefixes = {directory}
            maillog_file = {directory}/postfix.log
            myhostname = mx.example.net
            inet_interfaces = 127.0.0.1
            inet_protocols = ipv4
            mydestination =
            alias_maps =
            in_flow_delay = 0
            smtpd_peername_lookup = no
            smtp_dns_support_level = disabled
            default_transport = lmtp:unix:private/dovecot-lmtp
            virtual_mailbox_domains = example.net
            virtual_alias_maps = inline:{{info@example.net=pat@example.net}}
            smtpd_sasl_auth_enable = yes
            smtpd_sasl_type = dovecot
            smtpd_sasl_path = private/auth
            smtpd_authorized_xclient_hosts = 127.0.0.1
            {get_doc_block("postfix", self.replacements)}
            {extra_settings}"""
        write_file(directory / "postfix/main.cf", re.sub(r"(?m)^ +", "", settings))
        # Postfix delays its startup if main.cf has a recent modification time.
        os.utime(directory / "postfix/main.cf", (0, 0))
        postfix_command = ["/usr/sbin/postfix", "-c", directory / "postfix"]
        subprocess.run([*postfix_command, "start"], check=True, timeout=60)
        try:
            yield
        finally:
            subprocess.run([*postfix_command, "abort"], timeout=60)
            print((directory / "postfix.log").read_text()[-2000:])

    def send_message(self, mail, *recipients, login=None, client=("example.org", "", "")):
        helo_name, name, address = client
        with smtplib.SMTP("127.0.0.1", self.smtp_port, helo_name, timeout=60) as session:
            if address:
                assert session.docmd(f"XCLIENT NAME={name} ADDR={address}")[0] == 220
            if login:
                session.login(f"{login}@example.net", "secret")
            addresses = [
                recipient if "@" in recipient else f"{recipient}@example.net"
                for recipient in recipients
            ]
            session.sendmail("sender@example.org", addresses, re.sub(rb"\r?\n", b"\r\n", mail))

    def open_imap_session(self, user):
        client = imaplib.IMAP4("127.0.0.1", self.imap_port)
        client.login(f"{user}@example.net", "secret")
        return client

    def move_last_message(self, user, source, target):
        with self.open_imap_session(user) as client:
            client.create(target)
            client.select(source)
            assert client.uid("MOVE", "*", target)[0] == "OK"
