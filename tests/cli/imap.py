"""Runs chaff-imap on one account."""

import contextlib
import json

from dovecot import PASSWORD, USER
from server import wait_until
from support import write_file


class ChaffImap:
    def __init__(self, chaff, port, *arguments, scheme="imap", host="127.0.0.1"):
        self.chaff = chaff
        write_file(chaff.home / "password", f"{PASSWORD}\r\nsecond line\n")
        self.arguments = [
            f"{scheme}://{USER}@{host}:{port}",
            "--password-command=cat password",
            *arguments,
        ]
        self.log_path = chaff.home / "imap.log"

    def run_once(self, *arguments, status=0):
        return self.chaff(
            *self.arguments, "--once", *arguments, program="chaff-imap", status=status
        )

    def run_json_lines(self, *arguments):
        return [
            json.loads(line) for line in self.run_once("--json", *arguments).stdout.splitlines()
        ]

    def assert_fails(self, *arguments, **options):
        self.chaff.assert_fails(*self.arguments, *arguments, program="chaff-imap", **options)

    def start_process(self, *arguments):
        with self.log_path.open("wb") as log:
            return self.chaff.start_process(
                *self.arguments, *arguments, program="chaff-imap", stdout=log, stderr=log
            )

    def wait_for_log(self, text):
        return wait_until(lambda: text in self.log_path.read_text())

    @contextlib.contextmanager
    def run_daemon(self, *arguments, ready_message="the store has"):
        with self.start_process(*arguments) as process:
            try:
                self.wait_for_log(ready_message)
                yield process
            finally:
                process.terminate()
                print(self.log_path.read_text())
        assert process.returncode == 0
