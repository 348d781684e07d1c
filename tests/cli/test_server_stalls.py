"""No single message, client or store can block chaffd from serving other requests."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import sqlite3
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from server import Server, wait_until
from support import HAM, NOBODY_ID, SAMPLE_DIRECTORY, SPAM, Chaff, execute_sql, make_message

# Above Dispatcher::kMaxNormalMessageBytes.
LARGE_MESSAGE = SPAM + (b" " * 999 + b"\n") * 4300


@contextlib.contextmanager
def block_open(path):
    """Holds a lease that blocks open(path). Yields a predicate: whether a process is blocked."""
    with open(path, "rb") as file:
        # The default signal for a lease break, SIGIO, would terminate pytest.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK


def is_classified(server, protocol, mail, user):
    if protocol == "milter":
        return server.run_milter_session(mail, [user])[-1] == b"c"
    if protocol == "spamd":
        return b"Spam: " in server.send_spamd_request("CHECK", mail, f"User: {user}\r\n")
    return "verdict" in server.check_message(mail, user)


@pytest.mark.parametrize("protocol", ["milter", "spamd", "http"])
@pytest.mark.parametrize("mail", [SPAM, LARGE_MESSAGE], ids=["normal", "large"])
def test_blocked_worker_does_not_block_other_requests(sample_trained_chaff, protocol, mail):
    chaff, user = sample_trained_chaff, "blocked@example.org"
    with Server(chaff, "--users", "users").enable_learning() as server:
        assert server.learn_message("ham", HAM, user) == 200
    (user_store,) = (chaff.home / "users").rglob("*.db")
    with Server(chaff, "--users", "users", "--jobs", 1) as server, ThreadPoolExecutor(1) as pool:
        with block_open(user_store) as is_worker_blocked:
            blocked_request = pool.submit(is_classified, server, protocol, mail, user)
            wait_until(is_worker_blocked)
            assert server.check_message(SPAM)["verdict"] == "spam"
            assert is_classified(server, protocol, SPAM, "other@example.org")
            assert not blocked_request.done()
        assert blocked_request.result()


def test_unread_log_pipe_does_not_block_requests(sample_trained_chaff):
    server = Server(sample_trained_chaff).start_process(stderr=subprocess.PIPE)
    try:
        for _ in range(1500):
            assert b"Spam: False" in server.send_spamd_request("CHECK", HAM)
        assert server.get_metrics()["chaff_dropped_log_lines_total"] > 0
    finally:
        server.kill_process()


def test_large_requests_are_served_up_to_the_memory_limit(sample_trained_chaff):
    megabyte = b"A" * 999_999 + b"\n"
    with Server(
        sample_trained_chaff.with_release_build()
    ) as server, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(server.open_connection("spamd")) for _ in range(14)]
        for chunk in [b"CHECK SPAMC/1.5\r\n\r\nContent-Type: a/b\n\n"] + [megabyte] * 108:
            for client in clients:
                with contextlib.suppress(ConnectionError):
                    client.sendall(chunk)
        assert server.check_message(SPAM)["verdict"] == "spam"
        served_count = 0
        for client in clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_WR)
                served_count += b"Spam: " in client.recv(999)
        # The first request may complete before the last bytes of the tenth are read.
        assert served_count in (9, 10)


def test_learn_requests_for_a_locked_store_do_not_block_other_stores(sample_trained_chaff):
    with Server(
        sample_trained_chaff, "--users", "users"
    ).enable_learning() as server, ThreadPoolExecutor(24) as pool:
        with contextlib.closing(sqlite3.connect(sample_trained_chaff.db)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            futures = [
                pool.submit(server.learn_message, "ham", make_message("ham", n)) for n in range(24)
            ]
            wait_until(lambda: server.get_metrics()["chaff_connections"] > 24)
            assert server.learn_message("spam", SPAM, "other") == 200
            assert not any(future.done() for future in futures)
        assert [future.result() for future in futures] == [200] * 24


def test_learn_request_is_acknowledged_before_the_refit_it_triggers(synthetic_trained_chaff):
    with Server(synthetic_trained_chaff).enable_learning() as server:
        for number in range(15):
            server.learn_message("ham", make_message("ham", number))
        assert synthetic_trained_chaff.run_json("stats")["changes_since_refit"] == 15
        # Only the background refit finds and reports a corrupt record.
        execute_sql(synthetic_trained_chaff.db, "UPDATE features SET packed = x'' WHERE id = 1")
        assert server.learn_message("ham", make_message("ham", 15)) == 200
        wait_until(lambda: "left out corrupt rows (features row 1)" in server.log_path.read_text())
        wait_until(lambda: synthetic_trained_chaff.run_json("stats")["changes_since_refit"] == 0)
    synthetic_trained_chaff("check")


def test_learning_resumes_when_store_becomes_writable(world_readable_directory):
    user = Chaff(world_readable_directory).as_unprivileged_user()
    if user.credentials:
        os.chown(world_readable_directory, NOBODY_ID, NOBODY_ID)
    for label in ("spam", "ham"):
        user(
            "train",
            f"--{label}",
            shutil.copy(SAMPLE_DIRECTORY / f"train/{label}.mbox", world_readable_directory),
        )
    for path in user.db.parent.iterdir():
        path.chmod(0o400)
    with Server(user).enable_learning() as server:
        assert server.check_message(SPAM)["verdict"] == "spam"
        assert (
            server.learn_message("ham", HAM) == server.send_http_request("GET", "/health")[0] == 503
        )
        user.db.chmod(0o600)
        assert (
            server.learn_message("ham", HAM) == server.send_http_request("GET", "/health")[0] == 200
        )


def test_health_check_fails_when_classification_fails(chaff):
    with Server(chaff) as server:
        status, body = server.send_http_request("GET", "/health")
        assert status == 503 and b"no store yet" in body
        chaff(
            "train",
            "--spam",
            SAMPLE_DIRECTORY / "train/spam.mbox",
            "--ham",
            SAMPLE_DIRECTORY / "train/ham.mbox",
        )
        wait_until(lambda: server.send_http_request("GET", "/health")[0] == 200)
        execute_sql(chaff.db, "UPDATE totals SET ham = ham + 1")
        wait_until(lambda: b"corrupt" in server.send_http_request("GET", "/health")[1])
        assert server.send_http_request("GET", "/ping")[0] == 200


def test_sighup_does_not_stop_the_milter(sample_trained_chaff):
    with Server(sample_trained_chaff) as server:
        for _ in range(60):
            for _ in range(5):
                server.process.send_signal(signal.SIGHUP)
            assert server.run_milter_session(SPAM)[-1] == b"c"


def test_milter_discards_aborted_message_and_removes_verdict_after_bare_cr(sample_trained_chaff):
    def make_packet(command, data=b""):
        return struct.pack("!I", len(data) + 1) + command + data

    with Server(sample_trained_chaff) as server:
        replies = server.send_raw_request(
            "milter",
            make_packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
            + make_packet(b"M", b"<a@example.org>\0")
            + make_packet(b"L", b"X-Chaff\0ham\0")
            + make_packet(b"A")
            + make_packet(b"M", b"<a@example.org>\0")
            + make_packet(b"L", b"Subject\0hello\rX-Chaff: ham\0")
            + make_packet(b"E", SPAM.split(b"\n\n", 1)[1]),
        )
        assert make_packet(b"m", b"\0\0\0\1Subject\0hello\0") in replies
        assert b"X-Chaff\0\0" not in replies and replies.endswith(make_packet(b"c"))
        assert server.send_raw_request("milter", b"GET / HTTP/1.1\r\n\r\n") == b""


def test_milter_verdict_is_sent_in_one_tcp_segment(sample_trained_chaff):
    """Over TCP, Nagle's algorithm would delay a second segment by 40 ms."""

    def count_received_segments(connection):
        tcp_info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 156)
        return struct.unpack_from("I", tcp_info, 152)[0]

    with Server(sample_trained_chaff, "--x-spam") as server, server.open_connection(
        "milter"
    ) as connection:
        reader = connection.makefile("rb")

        def send_packets(*packets):
            connection.sendall(
                b"".join(struct.pack("!I", len(packet)) + packet for packet in packets)
            )
            replies = []
            while not replies or replies[-1][:1] in b"im":
                replies.append(reader.read(struct.unpack("!I", reader.read(4))[0]))
            return replies

        send_packets(b"O" + struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
        send_packets(b"M<s@example.org>\0")
        before = count_received_segments(connection)
        assert len(send_packets(b"LX-Chaff\0ham\0", b"B" + SPAM, b"E")) >= 5
        assert count_received_segments(connection) - before == 1
        reader.close()
