"""Tests chaff-imap against a scripted server: provider quirks and protocol violations."""

import itertools
import socket

import pytest

from dovecot import PASSWORD
from imap import ChaffImap
from scripted_imap import ScriptedImap
from server import wait_until
from support import make_message, write_file

SPAM = make_message("spam", 1, 200)
SECONDS_PER_MONTH = 30 * 86400


@pytest.fixture
def server():
    server = ScriptedImap()
    server.add_messages(
        "Inbox", [make_message("ham", n) for n in range(100, 200)], age_seconds=SECONDS_PER_MONTH
    )
    server.add_messages(
        "Bulk Mail",
        [make_message("spam", n) for n in range(100, 200)],
        age_seconds=SECONDS_PER_MONTH,
    )
    yield server
    server.listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def imap(chaff, server):
    return ChaffImap(chaff, server.port)


def is_new_spam_moved(imap, server):
    server.add_messages("Inbox", [SPAM])
    imap.run_once()
    return SPAM in [mail for mail, _ in server.folders["Bulk Mail"].values()]


def test_gmail_virtual_folders_and_other_users_folders_are_ignored(chaff, server, imap):
    server.capabilities += " NAMESPACE"
    namespace_response = b'* NAMESPACE (("" "/")) (("Other Users/" "/")) NIL\r\nTAG OK\r\n'
    server.overrides.append(("NAMESPACE", lambda _: namespace_response))
    server.add_messages("[Gmail]", attributes=r"\Noselect \HasChildren")
    for special_use in ("All", "Flagged", "Important"):
        server.add_messages(
            f"[Gmail]/{special_use}",
            [make_message("spam", 100)],
            f"\\{special_use}",
            SECONDS_PER_MONTH,
        )
    server.add_messages(
        "Other Users/boss/Sent", [make_message("ham", 1)], age_seconds=SECONDS_PER_MONTH
    )
    server.add_messages("Label", [make_message("ham", 100)], age_seconds=SECONDS_PER_MONTH)
    imap.run_once()
    assert chaff.get_message_counts() == (100, 100) and is_new_spam_moved(imap, server)
    assert not any("Gmail" in command or "boss" in command for command in server.commands)


@pytest.mark.parametrize(
    "response",
    [
        b"TAG NO [SERVERBUG] try later\r\n",
        b"* 1 FETCH (UID 40 BODY[]<0> NIL)\r\n",
        b"* BYE bad\r\n",
    ],
)
def test_message_that_fails_to_fetch_is_skipped_and_reported(chaff, server, imap, response):
    def handle_fetch(match):
        uids = server.resolve_uid_set(match[1])
        if server.selected_folder != "Inbox" or 40 not in uids:
            return None
        before, after = uids[: uids.index(40)], uids[uids.index(40) + 1 :]
        remaining_chunks = (
            [server.build_fetch_response(after, True), b"TAG OK\r\n"] if b"NIL" in response else []
        )
        return [server.build_fetch_response(before, True), response, *remaining_chunks]

    server.overrides.append((r"FETCH (\S+) .*BODY", handle_fetch))
    assert b"INBOX:40: skipped" in imap.run_once().stderr
    assert chaff.get_message_counts() == (100, 99)


def test_messagelimit_response_is_honoured(chaff, server, imap):
    def handle_fetch(match):
        uids = server.resolve_uid_set(match[1])
        code = b"[MESSAGELIMIT 30 %d]" % uids[-30] if len(uids) > 30 else b""
        return server.build_fetch_response(uids[-30:], False) + b"TAG OK %s done\r\n" % code

    server.overrides.append((r"FETCH (\S+) .*FLAGS", handle_fetch))
    imap.run_once()
    assert chaff.get_message_counts() == (100, 100)


def test_old_mail_that_becomes_visible_is_not_new(server, imap):
    hidden = server.folders["Inbox"].pop(1)
    imap.run_once()
    server.folders["Inbox"] = {1: (SPAM, hidden[1]), **server.folders["Inbox"]}
    imap.run_once()
    assert len(server.folders["Bulk Mail"]) == 100


def test_malformed_responses_are_tolerated(server, imap):
    malformed_responses = (
        b'* OK [ALERT] ends in {5}\r\n* 3 FETCH (X-ODD (a "b) FLAGS (]))\r\n\r\n* XYZZY )\n'
    )
    server.overrides.append(
        (
            ".*",
            lambda match: malformed_responses
            + server.build_default_response(match[0])
            + b"TAG ok\r\n",
        )
    )
    imap.run_once()
    assert is_new_spam_moved(imap, server)


def test_folder_that_cannot_be_opened_is_reported_once(chaff, server, imap):
    server.add_messages("Broken\x1b[2J")
    server.add_messages("Two\r\nc9 DELETE Inbox")
    server.overrides.append(("Broken", lambda _: b"TAG NO no\x07pe\r\n"))
    stderr = imap.run_once().stderr
    assert (
        stderr.count(b"skipped, because the server refused") == 2
        and b"\x1b" not in stderr
        and b"\x07" not in stderr
    )
    assert is_new_spam_moved(imap, server)
    assert not any("DELETE" in command for command in server.commands)


def test_rejected_move_is_reported_and_retried(chaff, server, imap):
    imap.run_once()
    server.overrides.append(("MOVE", lambda _: b"TAG NO [OVERQUOTA] full\r\n"))
    server.add_messages("Inbox", [SPAM])
    imap.assert_fails("--once", "--grace-days=0", expected_message="OVERQUOTA", status=75)
    server.overrides.clear()
    imap.run_once()
    assert len(server.folders["Bulk Mail"]) == 101 and chaff.get_message_counts() == (100, 100)


def test_new_mail_that_fails_to_fetch_is_classified_later(server, imap):
    imap.run_once()
    server.overrides.append(("BODY", lambda _: b"TAG NO [UNAVAILABLE] later\r\n"))
    assert not is_new_spam_moved(imap, server)
    server.overrides.clear()
    imap.run_once()
    assert len(server.folders["Bulk Mail"]) == 101


def test_fetching_stops_when_download_quota_is_exceeded(server, imap):
    server.overrides.append(("BODY", lambda _: b"TAG NO [OVERQUOTA] daily cap\r\n"))
    with imap.run_daemon(ready_message="rejected too many consecutive FETCH"):
        assert len(server.commands) < 100


def test_spam_redelivered_after_junk_was_emptied_is_not_a_false_positive(chaff, server, imap):
    imap.run_once()
    redelivered, _ = server.folders["Bulk Mail"].pop(1)
    imap.run_once()
    server.add_messages("Inbox", [redelivered], age_seconds=-3600)
    imap.run_once("--spam-cutoff=0.9")
    assert len(server.folders["Bulk Mail"]) == 100 and chaff.run_json("stats")["rescued"] == 0


def test_move_of_a_missing_message_is_not_recorded(chaff, server, imap):
    def move_message_concurrently(_):
        server.add_messages("Kept", [server.folders["Inbox"].pop(101)[0]])

    server.add_messages("Kept")
    imap.run_once()
    server.overrides.append(("MOVE", move_message_concurrently))
    assert not is_new_spam_moved(imap, server)
    imap.run_once()
    assert chaff.run_json("stats")["rescued"] == chaff.run_json("stats")["caught"] == 0


def test_nothing_is_moved_without_a_junk_folder(server, imap):
    server.attributes.pop("Bulk Mail")
    assert b"there is no Junk folder" in imap.run_once().stderr


def test_server_that_rejects_idle_is_polled(server, imap):
    server.capabilities += " IDLE"
    server.overrides.append(("IDLE", lambda _: b"TAG BAD what\r\n"))
    with imap.run_daemon("--interval", 1):
        wait_until(lambda: "NOOP" in server.commands)
    assert server.commands.count("IDLE") == 1


@pytest.mark.parametrize(
    "make_response, expected_message",
    [
        (lambda: [b"* 1 FETCH (BODY[] {99999999999999999999999}\r\n"], "bytes"),
        (lambda: itertools.repeat(b"* " + b"x" * 100_000), "bytes"),
        (lambda: [b"* 1 FETCH " + b"(" * 100_000 + b"\r\n"], "nested"),
        (lambda: [b"* SEARCH" + b" 1" * 100_000 + b"\r\n"], "values"),
        (lambda: itertools.repeat(b"* X {0}\r\n" * 1000), "literals"),
        (lambda: itertools.repeat(b"* OK\r\n" * 1000), "responses to one command"),
    ],
)
def test_response_size_is_bounded(server, imap, make_response, expected_message):
    server.overrides.append(("CAPABILITY", lambda _: make_response()))
    imap.assert_fails("--once", expected_message=expected_message, status=75)


def test_password_is_not_sent_in_plaintext_to_non_loopback_address(chaff, server):
    # 0.0.0.0 reaches the same server but is not a loopback address.
    imap = ChaffImap(chaff, server.port, host="0.0.0.0")
    imap.assert_fails(expected_message="no STARTTLS", status=76)
    server.capabilities += " STARTTLS"
    server.overrides.append(("STARTTLS", lambda _: b"TAG OK go\r\n* OK [CAPABILITY FORGED]\r\n"))
    imap.assert_fails(expected_message="unexpected plaintext after accepting STARTTLS", status=76)
    server.greeting = b"* PREAUTH come in\r\n"
    imap.assert_fails(expected_message="no STARTTLS", status=76)
    assert {*server.commands} == {"CAPABILITY", "STARTTLS"}


@pytest.mark.parametrize("password", [PASSWORD, 'a "b\\'])
def test_password_echoed_by_server_is_not_logged(chaff, server, imap, password):
    server.capabilities = "IMAP4rev1"
    server.overrides.append(("LOGIN.*", lambda match: f"TAG BAD {match[0]}\r\n".encode()))
    write_file(chaff.home / "password", "\ufeff" + password)
    imap.assert_fails(
        expected_message="refused the login: (redacted: the response contained the password)",
        status=77,
    )


def test_temporary_login_failure_is_retried_with_backoff(server, imap):
    server.overrides.append(("AUTHENTICATE", lambda _: b"TAG NO [UNAVAILABLE] later\r\n"))
    with imap.run_daemon(ready_message="trying again in 4 s"):
        assert sum("AUTHENTICATE" in command for command in server.commands) == 3


def test_each_connection_uses_a_new_token(chaff, server, imap):
    server.capabilities = "IMAP4rev1 AUTH=XOAUTH2"
    server.overrides.append(
        ("NOOP", lambda _: b"* BYE Session invalidated - AccessTokenExpired\r\n")
    )
    imap.arguments[1] = "--password-command=date +%N"
    with imap.run_daemon("--oauth", "--interval", 1):
        wait_until(
            lambda: len({command for command in server.commands if "XOAUTH2" in command}) == 2
        )


@pytest.mark.parametrize(
    "url, command, expected_message, status",
    [
        ("imaps://me:hunter2@example.org", "true", "contains a password", 64),
        ("https://example.org", "true", "neither imaps:// nor imap://", 64),
        ("imaps://example.org", "true", "names no user", 64),
        ("imaps://me@example.org:x", "true", "invalid port", 64),
        (None, "echo hunter2; false", "failed with status 1", 69),
        (None, "true", "printed no password", 69),
    ],
)
def test_invalid_setting_is_named_in_the_error(imap, url, command, expected_message, status):
    imap.arguments = [url or imap.arguments[0], "--password-command", command]
    stderr = imap.run_once(status=status).stderr.decode()
    assert expected_message in stderr and "hunter2" not in stderr
