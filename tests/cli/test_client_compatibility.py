"""Compatibility with mail systems. Clients that Debian lacks are simulated by their requests."""

import json
import re
import struct

import pytest

from server import Server, wait_until
from support import HAM, SPAM, split_verdict, write_file

FORGED_FIELDS = b"X-Spam-Flag: NO\nx-spam-status: No,\n score=-9\nX-Spam: No\nX-Spam-Score: -9\n"


@pytest.fixture
def server(sample_trained_chaff):
    with Server(
        sample_trained_chaff, "--x-spam", "--users", "users", "--reject-cutoff", 0.999
    ).enable_learning() as running_server:
        yield running_server


def parse_x_spam_fields(header):
    return dict(re.findall(r"(?mi)^(X-Spam\S*): ?(.*?)\r?$", header.decode()))


def send_milter_packets(server, *packets):
    """Sends `packets` and end-of-message, and returns the replies other than "continue"."""
    negotiation = (b"O", struct.pack("!III", 6, 0x1FF, 0))
    request = b"".join(
        struct.pack("!I", len(data) + 1) + command + data
        for command, data in (negotiation, *packets, (b"E", b""))
    )
    remaining, replies = server.send_raw_request("milter", request), []
    while remaining:
        size = 4 + struct.unpack("!I", remaining[:4])[0]
        replies.append(remaining[4:size])
        remaining = remaining[size:]
    return [reply for reply in replies[1:] if reply != b"c"]


def make_milter_packets(mail, *recipients, body=None):
    header, original_body = mail.replace(b"\n", b"\r\n").split(b"\r\n\r\n", 1)
    fields = [line.replace(b": ", b"\0", 1) + b"\0" for line in re.split(rb"\r\n(?!\s)", header)]
    return [
        (b"M", b"<a@example.org>\0"),
        *((b"R", b"<%s>\0" % recipient) for recipient in recipients or [b"b@example.net"]),
        *((b"L", field) for field in fields),
        (b"B", body or original_body),
    ]


def test_filter_writes_x_spam_fields_only_with_option(sample_trained_chaff):
    assert (
        split_verdict(sample_trained_chaff("filter", stdin=FORGED_FIELDS + SPAM).stdout)[1]
        == FORGED_FIELDS + SPAM
    )
    spam, ham = (
        sample_trained_chaff("filter", "--x-spam", stdin=FORGED_FIELDS + message).stdout
        for message in (SPAM, HAM)
    )
    score = sample_trained_chaff.run_json("classify", stdin=SPAM)["score"]
    assert parse_x_spam_fields(spam) == {
        "X-Spam-Flag": "YES",
        "X-Spam": "Yes",
        "X-Spam-Level": "*" * int(score),
        "X-Spam-Status": f"Yes, score={score:.1f} required=5.0 tests=CHAFF_SPAM",
    }
    assert parse_x_spam_fields(ham).keys() == {"X-Spam-Level", "X-Spam-Status"}
    assert spam.endswith(b"CHAFF_SPAM\n" + SPAM) and ham.endswith(b"CHAFF_HAM\n" + HAM)
    assert sample_trained_chaff("filter", "--x-spam", stdin=spam).stdout == spam
    allowed = sample_trained_chaff(
        "filter", "--x-spam", "--allow", re.search(rb"From:.*<(.*)>", SPAM)[1].decode(), stdin=SPAM
    )
    assert parse_x_spam_fields(allowed.stdout)["X-Spam-Level"] == ""


def test_haraka_gets_x_spam_fields_without_any_option(sample_trained_chaff):
    request_prefix = b"HEADERS SPAMC/1.4\r\nUser: default\r\n\r\nX-Envelope-From: a@example.org\r\n"
    with Server(sample_trained_chaff) as server:
        reply = server.send_raw_request(
            "spamd", request_prefix + (FORGED_FIELDS + SPAM).replace(b"\n", b"\r\n")
        )
        report = server.send_raw_request("spamd", b"REPORT SPAMC/1.2\r\n\r\n" + SPAM)
    assert re.search(rb"Spam: True ; \d+\.\d / 5\.0", reply)
    assert parse_x_spam_fields(reply).keys() == {"X-Spam-Flag", "X-Spam-Level", "X-Spam-Status"}
    assert parse_x_spam_fields(reply)["X-Spam-Flag"] == "YES" and b"-9" not in reply
    assert re.fullmatch(rb"SPAMD/1.1 0 EX_OK\r\nSpam: .*\r\n\r\nX-Chaff: spam.*\n", report)


def test_http_remove_headers_preserves_field_name_case(server):
    changes = server.check_message(FORGED_FIELDS + SPAM)["milter"]
    assert changes["remove_headers"].keys() == {"X-Chaff", *parse_x_spam_fields(FORGED_FIELDS)}
    assert changes["add_headers"]["X-Spam"] == "Yes"


def test_stalwart_full_message_in_body_gets_the_same_verdict(server):
    expected_replies = send_milter_packets(server, *make_milter_packets(FORGED_FIELDS + HAM))
    assert [reply[:1] for reply in expected_replies] == [b"m"] * 4 + [b"i"] * 3
    full_message = (FORGED_FIELDS + HAM).replace(b"\n", b"\r\n")
    assert (
        send_milter_packets(server, *make_milter_packets(FORGED_FIELDS + HAM, body=full_message))
        == expected_replies
    )
    # A body that only shares a prefix with the header is still tokenized.
    spam_payload = full_message.split(b"\r\n\r\n")[0] + b"\r\n" + SPAM.split(b"\n\n", 1)[1] * 3
    assert (
        send_milter_packets(server, *make_milter_packets(FORGED_FIELDS + HAM, body=spam_payload))
        != expected_replies
    )


def test_milter_score_depends_on_client_host(sample_trained_chaff, server):
    received_template = (
        "Received: from {0} ({0} [{1}]) by mx (Postfix) with ESMTP id 1; 1 Jan 2026\n"
    )
    hosts = {"spam": ("bulk.example", "203.0.113.9"), "ham": ("friend.example", "198.51.100.7")}
    for label, host in hosts.items():
        for number in range(5):
            mail = f"{received_template.format(*host)}Subject: {label} {number}\n\nA note"
            assert server.learn_message(label, mail.encode()) == 200

    def get_score(name, address):
        client = [(b"C", f"{name}\x004\0\x19{address}\0".encode()), (b"H", name.encode() + b"\0")]
        field = send_milter_packets(server, *client, *make_milter_packets(b"Subject: x\n\nA note"))[
            -1
        ]
        return float(re.search(rb"score=([-.\d]+)", field)[1])

    assert get_score(*hosts["spam"]) > get_score(*hosts["ham"]) + 1


@pytest.mark.parametrize(
    "macros, user",
    [(b"M{auth_authen}\0pat\0", "pat"), (b"C{daemon_name}\0ORIGINATING\0", "a@example.org")],
)
def test_outgoing_mail_is_not_tagged_and_adds_correspondents(server, macros, user):
    replies = send_milter_packets(
        server, (b"D", macros), *make_milter_packets(b"X-Chaff: spam\n" + SPAM)
    )
    assert replies == [b"m\0\0\0\1X-Chaff\0\0"]
    reply = re.sub(rb"From: .*", b"From: b@example.net", SPAM)
    wait_until(lambda: server.check_message(reply, user).get("basis") == "correspondent")
    assert server.check_message(reply, "other")["verdict"] == "spam"
    # Mail from a local user's address would have been authenticated.
    server.learn_message("ham", HAM, "b@example.net")
    assert server.check_message(reply, user)["verdict"] == "spam"


def test_authentication_does_not_persist_to_the_next_message(server):
    aborted_transaction = [
        (b"D", b"M{auth_authen}\0pat\0"),
        *make_milter_packets(SPAM),
        (b"A", b""),
    ]
    assert (
        b"X-Chaff\0ham"
        in send_milter_packets(server, *aborted_transaction, *make_milter_packets(HAM))[-1]
    )


def test_rspamd_user_header_marks_mail_as_outgoing(server):
    headers = {"User": "pat", "Rcpt": "b@example.net"}
    result = json.loads(server.send_http_request("POST", "/checkv2", SPAM, headers)[1])
    assert (result["action"], result["milter"]["add_headers"]) == ("no action", {})


def test_mail_is_not_rejected_if_it_is_ham_for_one_recipient(server):
    packets = make_milter_packets(SPAM, b"kim@example.net", b"pat@example.net")
    assert send_milter_packets(server, *packets)[0].startswith(b"y550")
    server.learn_message("ham", SPAM, "pat@example.net")
    assert b"X-Chaff\0spam" in send_milter_packets(server, *packets)[-1]


def test_filter_endpoint_keeps_existing_verdict_without_a_store(chaff):
    with Server(chaff) as server:
        assert (
            server.send_http_request("POST", "/filter", b"X-Chaff: spam\n" + SPAM)[1]
            == b"X-Chaff: spam\n" + SPAM
        )


def test_claws_mail_gets_a_result_for_each_file(sample_trained_chaff):
    write_file(sample_trained_chaff.home / "spam", SPAM)
    replies = []
    with sample_trained_chaff.start_process(
        "-T", "-b", program="chaff-bogofilter", bufsize=0
    ) as process:
        for name in (b"missing\n", b"spam\n"):
            process.stdin.write(name)
            replies.append(process.stdout.readline().split()[:2])
        assert b"missing: No such file" in process.communicate()[1]
    assert replies == [[b"missing", b"U"], [b"spam", b"S"]] and process.returncode == 0
