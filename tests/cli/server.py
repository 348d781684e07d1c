"""A private chaffd instance, with milter, spamd and HTTP clients for it."""

import http.client
import json
import os
import re
import socket
import struct
import time

import pytest

from ports import find_free_port
from support import write_file

requires_servers = pytest.mark.skipif(
    not os.environ.get("CHAFF_TEST_SERVERS"), reason="run scripts/test --servers"
)
requires_root = pytest.mark.skipif(
    os.geteuid() != 0, reason="these servers must be started by root"
)
PASSWORD = "sesame"
MILTER_CHUNK_BYTES = 65535


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while True:
        try:
            if result := condition():
                return result
        except ConnectionError:
            pass
        assert time.monotonic() < deadline, f"condition not met in {timeout_seconds} seconds"
        time.sleep(0.02)


class Server:
    def __init__(self, chaff, *arguments):
        self.chaff, self.arguments = chaff, list(arguments)
        self.ports = {name: find_free_port() for name in ("milter", "spamd", "http")}
        self.log_path = chaff.home / f"log-{self.ports['http']}"
        self.process = None

    def enable_learning(self):
        password = write_file(self.chaff.home / "password", f"{PASSWORD}\r\n")
        self.arguments += ["--allow-tell", "--password-file", password]
        return self

    def get_listen_arguments(self):
        # Most tests act as a mail server, whichever account runs them.
        trust_arguments = ["--trusted-network=127.0.0.1"] if os.geteuid() != 0 else []
        return [f"--{name}=127.0.0.1:{port}" for name, port in self.ports.items()] + trust_arguments

    def start_process(self, **options):
        with self.log_path.open("ab") as log:
            self.process = self.chaff.start_process(
                *self.get_listen_arguments(),
                *self.arguments,
                program="chaffd",
                **{"stderr": log, **options},
            )
        wait_until(
            lambda: self.process.poll() is not None or self.send_http_request("GET", "/ping")
        )
        assert self.process.returncode is None, self.log_path.read_text()
        return self

    def kill_process(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self.start_process()

    def __exit__(self, exception_type, *_):
        if exception_type:
            self.kill_process()
            print(self.log_path.read_text()[-2000:])
            return
        self.process.terminate()
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0, self.log_path.read_text()
        assert not re.search(
            "runtime error|Sanitizer", self.log_path.read_text()
        ), self.log_path.read_text()

    def open_connection(self, protocol):
        return socket.create_connection(("127.0.0.1", self.ports[protocol]), timeout=30)

    def send_raw_request(self, protocol, request):
        with self.open_connection(protocol) as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def send_spamd_request(self, verb, mail, fields=""):
        header = f"{verb} SPAMC/1.5\r\nContent-length: {len(mail)}\r\n{fields}\r\n"
        return self.send_raw_request("spamd", header.encode() + mail)

    def send_http_request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.ports["http"], timeout=30)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def check_message(self, mail, user=""):
        return json.loads(self.send_http_request("POST", "/checkv2", mail, {"Deliver-To": user})[1])

    def learn_message(self, label, mail, user=""):
        headers = {"Password": PASSWORD, "Deliver-To": user}
        return self.send_http_request("POST", f"/learn{label}", mail, headers)[0]

    def get_metrics(self):
        lines = self.send_http_request("GET", "/metrics")[1].decode().splitlines()
        return {
            name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")
        }

    def run_milter_session(
        self, mail, recipients=("a@example.org",), before_end=lambda: None, login=""
    ):
        """Sends `mail` as an MTA does, and returns the replies to the end-of-message command."""
        with self.open_connection("milter") as connection, connection.makefile("rb") as reader:

            def send_command(command, data=b""):
                connection.sendall(struct.pack("!I", len(data) + 1) + command + data)
                return read_reply()

            def read_reply():
                return reader.read(struct.unpack("!I", reader.read(4))[0])

            send_command(b"O", struct.pack("!III", 6, 0x1FF, 0x37F))
            if login:
                macros = f"DM{{auth_authen}}\0{login}\0".encode()
                connection.sendall(struct.pack("!I", len(macros)) + macros)
            send_command(b"M", b"<s@example.org>\0")
            for recipient in recipients:
                send_command(b"R", f"<{recipient}>\0".encode())
            header, body = mail.split(b"\n\n", 1)
            for field in header.replace(b"\n\t", b"\1").split(b"\n"):
                send_command(b"L", field.replace(b": ", b"\0", 1).replace(b"\1", b"\n\t") + b"\0")
            body = body.replace(b"\n", b"\r\n")
            for offset in range(0, len(body), MILTER_CHUNK_BYTES):
                send_command(b"B", body[offset : offset + MILTER_CHUNK_BYTES])
            before_end()
            replies = [send_command(b"E")]
            while replies[-1][:1] in b"im":
                replies.append(read_reply())
            return replies
