import re
import signal
import socket
import time
import zlib

import pytest

from server import Server, wait_until
from support import HAM, SPAM, make_message, split_verdict, write_file


@pytest.fixture
def server(sample_trained_chaff):
    with Server(sample_trained_chaff, "--users", "users").enable_learning() as running_server:
        yield running_server


@pytest.mark.parametrize("mail", [SPAM, HAM])
def test_every_interface_gives_the_same_score(sample_trained_chaff, server, mail):
    result = sample_trained_chaff.run_json("classify", stdin=mail)
    value, _ = split_verdict(sample_trained_chaff("filter", stdin=mail).stdout)
    response = server.check_message(mail)
    assert response["score"] == result["score"]
    assert response["action"] == ("add header" if mail is SPAM else "no action")
    header, processed = server.send_spamd_request("PROCESS", mail).split(b"\r\n\r\n", 1)
    assert split_verdict(re.sub(rb"(?m)^X-Spam-.*\n", b"", processed)) == (value, mail)
    assert (
        f"Spam: {mail is SPAM} ; {result['score']:.1f} / 5.0\r\nContent-length" in header.decode()
    )
    assert server.run_milter_session(mail) == [b"i\0\0\0\0X-Chaff\0%s\0" % value.encode(), b"c"]
    probability_text = sample_trained_chaff(
        "-TT", "-e", program="chaff-bogofilter", stdin=mail
    ).stdout
    assert float(probability_text) == pytest.approx(result["probability"], abs=1e-15)


def test_milter_removes_forged_verdicts_in_reverse_order_and_rejects_only_with_cutoff(
    sample_trained_chaff, server
):
    replies = server.run_milter_session(b"X-Chaff: ham\nx-chaff: ham\n" + SPAM)
    assert [reply[:5] for reply in replies] == [b"m\0\0\0\2", b"m\0\0\0\1", b"i\0\0\0\0", b"c"]
    with Server(sample_trained_chaff, "--reject-cutoff", 0.999) as rejecting_server:
        assert rejecting_server.run_milter_session(SPAM)[0].startswith(b"y550 5.7.1")
        assert rejecting_server.run_milter_session(HAM)[-1] == b"c"


def test_spamd_protocol_variants(server):
    assert server.send_raw_request("spamd", b"PING SPAMC/1.5\r\n\r\n") == b"SPAMD/1.5 0 PONG\r\n"
    assert server.send_raw_request("spamd", b"SKIP SPAMC/1.5\r\n\r\n") == b""
    without_length = server.send_raw_request(
        "spamd", b"HEADERS SPAMC/1.4\r\nUser: a\r\n\r\n" + SPAM
    )
    assert without_length.endswith(SPAM.split(b"\n\n")[0] + b"\n\n")
    assert b"True" in server.send_spamd_request("CHECK", zlib.compress(SPAM), "Compress: zlib\r\n")


def test_invalid_requests_get_an_error_and_server_continues(server):
    for request in (b"HELO\r\n", b"CHECK SPAMC/1.5\r\nContent-length: 99\r\n\r\nshort"):
        assert server.send_raw_request("spamd", request).startswith(b"SPAMD/1.0 76 ")
    oversized_length = b"Content-length: 9999999999\r\n\r\n"
    assert b"too large" in server.send_raw_request(
        "spamd", b"CHECK SPAMC/1.5\r\n" + oversized_length
    )
    assert server.send_raw_request(
        "http", b"POST /checkv2 HTTP/1.1\r\n" + oversized_length
    ).startswith(b"HTTP/1.1 413")
    assert server.send_raw_request("http", b"\0\1\2\r\n\r\n").startswith(b"HTTP/1.1 400")
    bomb = zlib.compress(bytes(200 << 20), 1)
    assert b"too large" in server.send_spamd_request("CHECK", bomb, "Compress: zlib\r\n")
    assert server.send_http_request("POST", "/checkv2", b"", {"File": "password"})[0] == 400
    assert server.send_http_request("GET", "/nothing")[0] == 404
    assert server.check_message(SPAM)["verdict"] == "spam"


def test_http_accepts_chunked_and_pipelined_requests(server):
    chunked = b"POST /checkv2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n"
    replies = server.send_raw_request(
        "http", chunked % (len(SPAM), SPAM) + b"GET /ping HTTP/1.1\r\n\r\n"
    )
    assert b'"action":"add header"' in replies and replies.endswith(b"pong\r\n")


def test_learning_is_disabled_by_default(sample_trained_chaff, server):
    assert server.send_http_request("POST", "/learnspam", SPAM, {"Password": "sesam"})[0] == 403
    with Server(sample_trained_chaff) as read_only_server:
        assert (
            read_only_server.send_http_request("POST", "/learnspam", SPAM, {"Password": ""})[0]
            == 403
        )
        assert b" 77 " in read_only_server.send_spamd_request(
            "TELL", SPAM, "Message-class: spam\r\nSet: local\r\n"
        )
    assert sample_trained_chaff.get_message_counts() == (24, 24)
    assert server.learn_message("spam", SPAM) == 200
    assert sample_trained_chaff.get_message_counts() == (25, 24)


def test_user_corrections_apply_to_that_user_only(sample_trained_chaff, server):
    before = server.check_message(SPAM)["score"]
    for number in range(2):
        assert server.learn_message("ham", SPAM + b"%d" % number, "../../Pat@example.org") == 200
    assert server.check_message(SPAM, "<../../pat+shop@example.org>")["verdict"] == "ham"
    assert b"X-Chaff\0ham" in server.run_milter_session(SPAM, ["../../pat@example.org"])[0]
    assert (
        b"X-Chaff\0spam"
        in server.run_milter_session(SPAM, ["../../pat@example.org", "b@example.org"])[0]
    )
    assert [server.check_message(SPAM, user)["score"] for user in ("", "other")] == [before, before]
    path = sample_trained_chaff(
        "--users", "users", "--store-of", "../../pat@example.org", program="chaffd"
    ).stdout
    assert [f"users/{db.name}\n" for db in sample_trained_chaff.home.glob("users/*.db")] == [
        path.decode()
    ]
    assert sample_trained_chaff.get_message_counts() == (24, 24)


def test_user_verdict_can_be_explained_and_corrupt_user_store_falls_back_to_site(
    sample_trained_chaff, server
):
    server.learn_message("ham", SPAM, "pat")
    (user_db,) = sample_trained_chaff.home.glob("users/*.db")
    explained = sample_trained_chaff.run_json("explain", "--user-db", user_db, stdin=SPAM)
    assert explained["score"] == server.check_message(SPAM, "pat")["score"]
    user_db.unlink()
    write_file(user_db, b"rubbish" * 1000)
    wait_until(
        lambda: server.check_message(SPAM, "pat")["score"] == server.check_message(SPAM)["score"]
    )


def test_server_reloads_store_after_training_corruption_and_restore(sample_trained_chaff, server):
    def wait_for_matching_score():
        expected = sample_trained_chaff.run_json("classify", stdin=SPAM)["score"]
        wait_until(lambda: server.check_message(SPAM)["score"] == expected)

    sample_trained_chaff("backup", "copy")
    sample_trained_chaff("train", "--ham", "-", stdin=SPAM)
    wait_for_matching_score()
    sample_trained_chaff("restore", "copy")
    wait_for_matching_score()
    for path in sample_trained_chaff.db.parent.iterdir():
        path.unlink()
    write_file(sample_trained_chaff.db, b"rubbish" * 1000)
    wait_until(lambda: server.check_message(SPAM)["verdict"] == "unsure")
    assert b"unsure" in server.run_milter_session(SPAM)[0]
    assert server.learn_message("spam", SPAM) == 503
    sample_trained_chaff("restore", "copy")
    wait_for_matching_score()


def test_server_starts_without_a_store(chaff):
    with Server(chaff).enable_learning() as server:
        assert server.check_message(SPAM)["verdict"] == "unsure" and not chaff.db.exists()
        assert server.learn_message("ham", make_message("ham", 1)) == 200
        assert server.get_metrics()["chaff_store_ham_messages"] == 1


def test_sigterm_lets_in_flight_requests_finish(server):
    slow_connection = server.open_connection("spamd")
    slow_connection.sendall(b"CHECK SPAMC/1.5\r\n\r\n" + SPAM[:99])

    def send_sigterm():
        server.process.send_signal(signal.SIGTERM)
        time.sleep(0.5)

    assert server.run_milter_session(SPAM, before_end=send_sigterm)[-1] == b"c"
    slow_connection.sendall(SPAM[99:])
    slow_connection.shutdown(socket.SHUT_WR)
    assert b"Spam: True" in slow_connection.recv(999)
    assert server.process.wait(30) == 0


def test_idle_and_excess_connections_are_closed(sample_trained_chaff):
    with Server(sample_trained_chaff, "--idle-timeout", 1, "--max-connections", 3) as server:
        wait_until(lambda: server.get_metrics()["chaff_connections"] == 1)
        idle_connections = [server.open_connection("spamd") for _ in range(5)]
        assert [connection.recv(9) for connection in idle_connections] == [b""] * 5
        assert server.get_metrics()["chaff_refused_connections_total"] >= 2


def test_log_has_one_line_per_message_and_no_mail_text(server):
    server.check_message(SPAM)
    server.send_spamd_request("CHECK", HAM)
    assert server.log_path.read_text().count("probability=") == 2
    assert "example" not in server.log_path.read_text()
    assert server.get_metrics()['chaff_messages_total{protocol="http",verdict="spam"}'] == 1


def test_unix_sockets_are_private_and_never_replace_a_file(sample_trained_chaff):
    server = Server(sample_trained_chaff)
    server.get_listen_arguments = lambda: [
        f"--http=127.0.0.1:{server.ports['http']}",
        "--spamd=unix:s",
    ]
    server.start_process().kill_process()
    with server:
        assert (sample_trained_chaff.home / "s").stat().st_mode & 0o777 == 0o660
        sample_trained_chaff.assert_fails(
            "--spamd=unix:s", program="chaffd", expected_message="in use", status=69
        )
    regular_file = write_file(sample_trained_chaff.home / "notes", "mine")
    sample_trained_chaff.assert_fails(
        "--milter=unix:notes", program="chaffd", expected_message="in use", status=69
    )
    sample_trained_chaff.assert_fails(
        program="chaffd", expected_message="one of --milter", status=64
    )
    assert regular_file.read_text() == "mine"


def test_shutdown_immediately_after_startup_is_clean(chaff):
    for _ in range(10):
        with Server(chaff) as server:
            assert server.check_message(make_message("ham", 1))["verdict"] == "unsure"


def test_milter_accepts_a_field_of_postfix_maximum_length(server):
    replies = server.run_milter_session(b"References: " + b"x" * 102_000 + b"\n" + SPAM)
    assert b"X-Chaff\0spam;" in replies[0] and replies[-1] == b"c"
