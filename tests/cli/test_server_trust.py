"""Only trusted callers can change or reveal a user's data."""

import contextlib
import json
import os
import pwd
import re
import signal
import socket
import subprocess
import uuid

import pytest

from server import PASSWORD, Server, requires_root, requires_servers, wait_until
from support import HAM, NOBODY_ID, REPOSITORY_ROOT, SPAM

pytestmark = [requires_servers, requires_root]
PAT, FRIEND = "pat@example.org", "friend@example.com"
SPAM_FROM_FRIEND = re.sub(rb"(?m)^From: .*", f"From: {FRIEND}".encode(), SPAM, count=1)
SENT_HEADERS = {"User": PAT, "Rcpt": FRIEND}
SENT_REQUEST = (
    f"CHECK RSPAMC/1.3\r\nUser: {PAT}\r\nRcpt: {FRIEND}\r\nContent-length: {len(HAM)}\r\n\r\n"
).encode() + HAM


@pytest.fixture(scope="module")
def uids():
    """Creates an ordinary account and a system account."""
    with contextlib.ExitStack() as stack:
        created_uids = {}
        for kind, options in (("ordinary", []), ("system", ["--system"])):
            name = f"chaff-test-{uuid.uuid4().hex[:8]}"
            subprocess.run(["/usr/sbin/useradd", "-M", "-N", "-l", *options, name], check=True)
            stack.callback(subprocess.run, ["/usr/sbin/userdel", name], check=True)
            created_uids[kind] = pwd.getpwnam(name).pw_uid
        yield {**created_uids, "nobody": NOBODY_ID}


@contextlib.contextmanager
def switch_account(uid):
    """Sockets that are created in this context belong to `uid`."""
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def get_basis(server, mail, headers):
    return json.loads(server.send_http_request("POST", "/checkv2", mail, headers)[1]).get("basis")


def check_sender_claims(server):
    """Returns whether each protocol accepts an authenticated sender."""
    return [
        get_basis(server, HAM, SENT_HEADERS) == "outgoing",
        b"X-Chaff" not in server.send_raw_request("spamd", SENT_REQUEST),
        b"X-Chaff" not in b"".join(server.run_milter_session(HAM, [FRIEND], login=PAT)),
    ]


@pytest.mark.parametrize(
    "account, network, is_trusted",
    [
        ("ordinary", "127.0.0.2/31", False),
        ("nobody", "::/0", False),
        ("system", "::1", True),
        ("ordinary", "127.0.0.0/31", True),
    ],
)
def test_sender_claim_needs_a_trusted_caller(
    sample_trained_chaff, uids, account, network, is_trusted
):
    with Server(sample_trained_chaff, "--users", "users", "--trusted-network", network) as server:
        with switch_account(uids[account]):
            assert check_sender_claims(server) == [is_trusted] * 3
    assert any(sample_trained_chaff.home.glob("users/*.db")) == is_trusted
    warnings = re.findall(rf"uid {uids[account]}\).*--trusted-network", server.log_path.read_text())
    assert len(warnings) == (0 if is_trusted else 1)


@pytest.mark.parametrize("arguments", [(), ("--users", "users")], ids=["site", "user"])
def test_verdict_does_not_reveal_correspondents(sample_trained_chaff, uids, arguments):
    def check_protection():
        return [
            server.check_message(SPAM_FROM_FRIEND, PAT)["verdict"] != "spam",
            b"False" in server.send_spamd_request("CHECK", SPAM_FROM_FRIEND, f"User: {PAT}\r\n"),
            b"correspondent" in b"".join(server.run_milter_session(SPAM_FROM_FRIEND, [PAT])),
        ]

    with Server(sample_trained_chaff, *arguments).enable_learning() as server:
        assert get_basis(server, HAM, SENT_HEADERS) == "outgoing"
        wait_until(lambda: all(check_protection()))
        with switch_account(uids["ordinary"]):
            assert check_protection() == [False] * 3
            for password, expected_basis in ((PASSWORD, "correspondent"), ("wrong", None)):
                headers = {"Deliver-To": PAT, "Password": password}
                assert get_basis(server, SPAM_FROM_FRIEND, headers) == expected_basis


def test_learning_and_rejection_need_a_trusted_caller(sample_trained_chaff, uids):
    fields = f"Message-class: ham\r\nSet: local\r\nUser: {PAT}\r\n"
    arguments = ("--users", "users", "--reject-cutoff", 0.995)
    with Server(sample_trained_chaff, *arguments).enable_learning() as server:
        for account, status, reply in (("system", b" 0 ", b"y"), ("ordinary", b" 77 ", b"c")):
            with switch_account(uids[account]):
                assert status in server.send_spamd_request("TELL", SPAM, fields)
                assert server.run_milter_session(SPAM, [PAT, "sam"])[-1][:1] == b"c"
                assert server.run_milter_session(SPAM, ["sam"])[-1][:1] == reply


def test_mail_with_an_ignored_sender_claim_is_marked_but_not_rejected(sample_trained_chaff, uids):
    with Server(sample_trained_chaff, "--reject-cutoff", 0.995) as server:
        with switch_account(uids["ordinary"]):
            assert server.run_milter_session(SPAM, [FRIEND])[-1][:1] == b"y"
            replies = server.run_milter_session(SPAM, [FRIEND], login=PAT)
    assert replies[-1][:1] == b"c" and b"X-Chaff" in b"".join(replies)


def test_closed_socket_is_not_mistaken_for_root(sample_trained_chaff, uids):
    with Server(sample_trained_chaff, "--users", "users") as server:
        server.process.send_signal(signal.SIGSTOP)
        with switch_account(uids["ordinary"]), server.open_connection("spamd") as connection:
            connection.sendall(SENT_REQUEST)
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "spamd: ignored the authenticated" in server.log_path.read_text())
    assert not any(sample_trained_chaff.home.glob("users/*.db"))


def test_unix_socket_is_trusted(sample_trained_chaff, uids, world_readable_directory):
    path = world_readable_directory / "socket"
    with Server(sample_trained_chaff, "--spamd", f"unix:{path}", "--socket-mode", 666):
        with switch_account(uids["ordinary"]), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(path))
            connection.sendall(SENT_REQUEST)
            reply = connection.makefile("rb").read()
    assert b"EX_OK" in reply and b"X-Chaff" not in reply


def test_unit_allows_the_peer_lookup():
    unit = (REPOSITORY_ROOT / "packaging/chaffd.service").read_text()
    assert re.search("(?m)^RestrictAddressFamilies=.*AF_NETLINK", unit)


@pytest.mark.parametrize("network", ["127.0.0.0/33", "127.0.0.1/", "localhost"])
def test_invalid_network_is_rejected(chaff, network):
    arguments = ("--http", "unix:socket", "--trusted-network", network)
    chaff.assert_fails(*arguments, program="chaffd", expected_message=network, status=64)
