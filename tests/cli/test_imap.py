"""Tests which messages chaff-imap learns and moves, against a private Dovecot."""

import contextlib
import re

import pytest

from docs import get_doc_block, run_shell_script
from dovecot import PASSWORD, USER, Dovecot, ImapClient, make_certificate
from imap import ChaffImap
from server import requires_root, requires_servers, wait_until
from support import REPOSITORY_ROOT, execute_sql, make_message, write_file
from tcp_proxy import TcpProxy

pytestmark = [requires_servers, requires_root]
SPAM, OTHER_SPAM, HAM = (
    make_message("spam", 1, 200),
    make_message("spam", 2, 200),
    make_message("ham", 1, 200),
)
DISABLED_EXTENSION_SETS = [
    "",
    "MOVE",
    "UIDPLUS",
    "IDLE",
    "CONDSTORE",
    "ESEARCH SPECIAL-USE NAMESPACE",
]


def make_old_messages(label, count=150):
    return [make_message(label, number) for number in range(1000, 1000 + count)]


@pytest.fixture
def start_account(chaff, world_readable_directory):
    """Returns a function that starts a populated Dovecot and returns (ChaffImap, ImapClient)."""
    with contextlib.ExitStack() as stack:

        def start_server(*arguments, ham_count=150, **options):
            server = Dovecot(world_readable_directory, **options)
            server.populate_folder("INBOX", make_old_messages("ham", ham_count))
            server.populate_folder(server.junk_folder, make_old_messages("spam"))
            stack.enter_context(server)
            proxy = stack.enter_context(TcpProxy(server.port))
            imap = ChaffImap(chaff, proxy.port, *arguments)
            imap.server, imap.proxy = server, proxy
            return imap, stack.enter_context(ImapClient(server.port))

        yield start_server


def get_outcome_counts(chaff):
    """Returns the counts of (true positives, false negatives, false positives)."""
    stats = chaff.run_json("stats")
    return stats["caught"], stats["missed"], stats["rescued"]


@pytest.mark.parametrize("disabled_extensions", DISABLED_EXTENSION_SETS)
def test_learns_then_moves_spam_and_applies_corrections(chaff, start_account, disabled_extensions):
    imap, user = start_account(disabled_extensions=disabled_extensions)
    user.deliver_message(OTHER_SPAM)
    user.run_uid_command(make_old_messages("ham")[0], "INBOX", "STORE", "+FLAGS", r"(\Deleted)")
    user.run_uid_command(make_old_messages("ham")[1], "INBOX", "STORE", "+FLAGS", "(NonJunk)")
    before = user.fetch_messages("INBOX")
    first_run = imap.run_once()
    assert (first_run.stdout, first_run.stderr) == (b"", b"")
    assert user.fetch_messages("INBOX") == before and chaff.get_message_counts()[0] == 150
    with imap.run_daemon("--interval", 1):
        user.deliver_message(HAM)
        user.deliver_message(SPAM, flags="(Label)")
        imap.wait_for_log("moved INBOX:153 to Junk: spam")
        assert user.fetch_messages("Junk")[-1] == (SPAM, "151", {"Label"})
        assert user.fetch_messages("INBOX") == [*before, (HAM, "152", set())]
        user.run_uid_command(OTHER_SPAM, "INBOX", "MOVE", "Junk")
        user.run_uid_command(SPAM, "Junk", "MOVE", "INBOX")
        wait_until(lambda: get_outcome_counts(chaff) == (0, 1, 1))
        user.run_uid_command(make_old_messages("ham")[1], "INBOX", "STORE", "FLAGS", "($Junk)")
        wait_until(lambda: get_outcome_counts(chaff) == (0, 2, 1))
    assert user.has_message("INBOX", SPAM)
    assert chaff.run_json("classify", stdin=SPAM)["verdict"] == "ham"
    assert chaff.run_json("stats")["imap_accounts"][0]["moved_to_junk"] == 1
    for extension in {*disabled_extensions.split()} - {"UIDPLUS"}:
        assert extension.encode() not in imap.proxy.client_data
    assert not re.search(rb"(?m)^\S+ (EXPUNGE|CLOSE|APPEND)|BODY\[", imap.proxy.client_data)


def test_new_mail_interrupts_idle(start_account):
    imap, user = start_account()
    with imap.run_daemon("--interval", 1000):
        user.deliver_message(SPAM)
        imap.wait_for_log("moved INBOX:151")


def test_nothing_is_expunged_without_move_and_uidplus(start_account):
    imap, user = start_account(disabled_extensions="MOVE UIDPLUS")
    imap.run_once()
    user.deliver_message(SPAM)
    assert b"marked as deleted" in imap.run_once().stderr
    imap.run_once()
    assert user.fetch_messages("INBOX")[-1] == (SPAM, "151", {r"\Deleted"})
    assert user.fetch_messages("Junk")[150:] == [(SPAM, "151", set())]


@pytest.mark.parametrize("separator", "/.")
def test_folder_roles_come_from_special_use_then_name(chaff, start_account, separator):
    imap, user = start_account(
        "--ignore-folder", "Café/Straße", separator=separator, junk_folder="Odd"
    )
    for name in ("&BBoEPgRABDcEOAQ9BDA-", "Caf&AOk-/Stra&AN8-e", "Caf&AOk-/Tee", "Gesendet"):
        user.create(name.replace("/", separator))
    user.create("&V4NXPpCuTvY-")
    roles = {line["folder"]: line["role"] for line in imap.run_json_lines() if "folder" in line}
    assert roles == {
        **dict.fromkeys(["INBOX", "Café/Tee"], "ham"),
        **dict.fromkeys(["Odd", "垃圾邮件"], "spam"),
        **dict.fromkeys(["Sent", "Gesendet"], "sent"),
        **dict.fromkeys(["Trash", "Корзина", "Café/Straße"], "neither"),
    }
    user.deliver_message(SPAM)
    assert imap.run_json_lines()[0]["moved_to"] == "Odd"
    user.run_uid_command(SPAM, "Odd", "MOVE", f"Caf&AOk-{separator}Tee")
    imap.run_once()
    assert get_outcome_counts(chaff) == (0, 0, 1)


@pytest.mark.parametrize(
    "source_folder, flags, age_seconds",
    [("Junk", r"(\Seen)", -5), ("Trash", "", 60), ("Junk", "", 200_000)],
)
def test_message_moved_by_user_between_passes_is_not_moved_again(
    start_account, source_folder, flags, age_seconds
):
    imap, user = start_account()
    imap.run_once()
    user.deliver_message(SPAM, source_folder, flags, age_seconds)
    user.run_uid_command(SPAM, source_folder, "MOVE", "INBOX")
    for mail in (OTHER_SPAM, make_message("spam", 3, 200)):
        user.deliver_message(mail, age_seconds=-5)
    imap.run_once()
    assert user.has_message("INBOX", SPAM) and user.has_message("Junk", OTHER_SPAM)


def test_moving_read_mail_to_junk_between_passes_is_a_correction(chaff, start_account):
    imap, user = start_account()
    imap.run_once()
    user.deliver_message(HAM, flags=r"(\Seen)")
    user.run_uid_command(HAM, "INBOX", "MOVE", "Junk")
    dry_run = imap.run_once("--dry-run")
    assert b"Junk (new spam goes here)" in dry_run.stdout and dry_run.stderr == b""
    imap.run_once()
    assert get_outcome_counts(chaff) == (0, 1, 0)
    assert chaff.run_json("classify", stdin=HAM)["verdict"] == "spam"


def test_message_copied_out_of_junk_and_deleted_is_not_moved_again(start_account):
    imap, user = start_account()
    imap.run_once()
    user.deliver_message(SPAM, "Junk", age_seconds=-5)
    user.run_uid_command(SPAM, "Junk", "COPY", "INBOX")
    user.run_uid_command(SPAM, "Junk", "STORE", "+FLAGS", r"(\Deleted)")
    imap.run_once()
    assert user.has_message("INBOX", SPAM)


def test_flagged_or_user_moved_mail_stays_and_redelivered_spam_is_moved(chaff, start_account):
    imap, user = start_account()
    imap.run_once()
    for number, flags in enumerate((r"(\Flagged)", r"(\Answered)", r"(\Deleted)"), 50):
        user.deliver_message(make_message("spam", number, 200), flags=flags)
    user.deliver_message(OTHER_SPAM, "Junk", age_seconds=-5)
    user.run_uid_command(OTHER_SPAM, "Junk", "MOVE", "INBOX")
    assert b"you may have moved it to this folder" in imap.run_once().stderr
    for _ in range(2):
        user.deliver_message(SPAM, age_seconds=-5)
        imap.run_once()
    assert [message for message, _, _ in user.fetch_messages("Junk")[150:]] == [SPAM, SPAM]


def test_correspondent_mail_stays_in_inbox_and_option_moves_ham_out_of_junk(chaff, start_account):
    def make_spam_from(sender, mail):
        return re.sub(rb"From: .*", b"From: " + sender, mail)

    imap, user = start_account()
    imap.run_once()
    user.deliver_message(f"From: {USER}\nTo: friend@example.net\n\nHello\n".encode(), "Sent")
    inbox_from_friend, junk_from_friend = (
        make_spam_from(b"friend@example.net", message) for message in (SPAM, OTHER_SPAM)
    )
    user.deliver_message(inbox_from_friend)
    user.deliver_message(make_message("ham", 5, 200), "Junk")
    imap.run_once()
    dmarc_failure = b"Authentication-Results: mx; dmarc=fail\n" + make_message("ham", 6, 200)
    for mail in (junk_from_friend, HAM, dmarc_failure, make_message("spam", 7, 200)):
        user.deliver_message(mail, "Junk")
    counts = chaff.get_message_counts()
    imap.run_once("--rescue")
    assert [message for message, _, _ in user.fetch_messages("INBOX")[150:]] == [
        inbox_from_friend,
        junk_from_friend,
        HAM,
    ]
    assert chaff.get_message_counts() == (counts[0] + 1, counts[1])  # The ham-like one waits.
    assert get_outcome_counts(chaff) == (0, 0, 0)
    user.run_uid_command(HAM, "INBOX", "MOVE", "Junk")
    user.create("Archive")
    user.run_uid_command(junk_from_friend, "INBOX", "MOVE", "Archive")
    imap.run_once("--rescue")
    assert user.has_message("Junk", HAM) and get_outcome_counts(chaff) == (0, 1, 0)


def test_new_uidvalidity_moves_only_new_mail(chaff, start_account):
    imap, user = start_account(ham_count=700)
    user.deliver_message(OTHER_SPAM)
    imap.run_once()
    counts = chaff.get_message_counts()
    for path in imap.server.maildir.glob("**/dovecot*"):
        path.unlink()
    with ImapClient(imap.server.port) as user:
        user.deliver_message(SPAM)
        assert [line["moved_to"] for line in imap.run_json_lines() if "moved_to" in line] == [
            "Junk"
        ]
        assert user.has_message("Junk", SPAM) and user.has_message("INBOX", OTHER_SPAM)
    assert chaff.get_message_counts() == counts and get_outcome_counts(chaff) == (1, 0, 0)


def test_first_run_learns_newest_mail_and_resumes_after_a_kill(chaff, start_account):
    imap, user = start_account("--max-messages", 1150, ham_count=1200)
    fetches = []

    def kill_during_second_batch(chunk):
        fetches.extend(re.findall(rb"BODY.PEEK", chunk))
        if len(fetches) == 3:
            process.kill()

    imap.proxy.on_chunk = kill_during_second_batch
    with imap.start_process() as process:
        assert process.wait() == -9
    assert chaff.get_message_counts() == (150, 350)
    assert imap.run_json_lines()[-1]["already_known"] == 0
    assert chaff.get_message_counts() == (150, 1000)
    assert (
        chaff.run_json("forget", "-", stdin=make_old_messages("ham", 1200)[199])["forgotten"] == 0
    )
    assert (
        chaff.run_json("forget", "-", stdin=make_old_messages("ham", 1200)[200])["forgotten"] == 1
    )
    imap.proxy.byte_count = 0
    imap.run_once()
    assert imap.proxy.byte_count < 3000


def test_dry_run_changes_nothing(chaff, start_account):
    imap, user = start_account()
    assert b"Junk (new spam goes here)" in imap.run_once("--dry-run").stdout
    assert not chaff.db.parent.exists()
    imap.run_once()
    user.deliver_message(SPAM)
    store_contents = chaff.db.read_bytes()
    assert b"would move INBOX:151 to Junk" in imap.run_once("--dry-run").stdout
    assert user.has_message("INBOX", SPAM) and chaff.db.read_bytes() == store_contents


def test_undertrained_or_corrupt_store_moves_nothing(chaff, start_account):
    imap, user = start_account(ham_count=3)
    imap.run_once()
    user.deliver_message(SPAM)
    assert b"nothing is moved until it has learned 7 more ham" in imap.run_once().stderr
    for mail in make_old_messages("ham")[3:]:
        user.deliver_message(mail, age_seconds=30 * 86400)
    imap.run_once()
    user.deliver_message(OTHER_SPAM)
    chaff("backup", "copy")
    execute_sql(chaff.db, "UPDATE totals SET spam = spam + 1")
    imap.assert_fails("--once", expected_message="corrupt")
    assert len(user.fetch_messages("Junk")) == 150
    chaff("restore", "copy")
    imap.run_once()
    assert user.has_message("Junk", OTHER_SPAM)


def test_only_a_prefix_of_a_large_message_is_fetched(chaff, start_account):
    imap, user = start_account()
    imap.run_once()
    parts = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n", b"--b\nContent-Type: a/b\n\n"
    large_message = (
        SPAM.replace(b"\n\n", b"\n" + parts[0]) + parts[1] + (b"A" * 76 + b"\n") * 400_000
    )
    user.deliver_message(large_message)
    imap.proxy.byte_count = 0
    assert imap.run_json_lines()[0]["moved_to"] == "Junk"
    assert imap.proxy.byte_count < 11 << 20
    user.run_uid_command(large_message, "Junk", "MOVE", "INBOX")
    imap.run_once()
    assert chaff.run_json("forget", "-", stdin=large_message)["forgotten"] == 1


@pytest.mark.parametrize(
    "disrupt_connection", [TcpProxy.close_connections, TcpProxy.stall_connection]
)
def test_reconnects_after_connection_failure(start_account, disrupt_connection):
    imap, user = start_account()
    with imap.run_daemon("--interval", 1, "--timeout", 2):
        imap.assert_fails("--once", expected_message="already filtering", status=75)
        disrupt_connection(imap.proxy)
        user.deliver_message(SPAM)
        imap.wait_for_log("moved INBOX:151")
        imap.wait_for_log("trying again in 1 s")


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
@pytest.mark.parametrize(
    "hostname, validity_days, ca_file, expected_error",
    [
        ("localhost", 2, "ca.pem", None),
        ("other.example", 2, "ca.pem", "hostname mismatch"),
        ("localhost", -1, "ca.pem", "expired"),
        ("localhost", 2, "other/ca.pem", "not trusted"),
    ],
)
def test_certificate_is_verified(
    chaff, world_readable_directory, scheme, hostname, validity_days, ca_file, expected_error
):
    make_certificate(world_readable_directory, hostname, validity_days)
    (world_readable_directory / "other").mkdir()
    make_certificate(world_readable_directory / "other")
    with Dovecot(world_readable_directory) as server:
        port = server.tls_port if scheme == "imaps" else server.port
        imap = ChaffImap(
            chaff,
            port,
            "--ca-file",
            world_readable_directory / ca_file,
            scheme=scheme,
            host="localhost",
        )
        if expected_error:
            imap.assert_fails(expected_message=expected_error, status=76)
        else:
            imap.run_once()
    logins = re.findall(r"Login: .*", (world_readable_directory / "dovecot.log").read_text())
    assert ["TLS" in login for login in logins] == ([] if expected_error else [True])


@pytest.mark.parametrize("mechanism", ["xoauth2", "oauthbearer", "plain"])
def test_login_is_attempted_once_and_secret_is_not_leaked(
    chaff, world_readable_directory, mechanism
):
    token = "ya29.A-good_token"
    settings = f"auth_mechanisms = {mechanism}\n"
    settings += f"passdb {{\n driver = static\n args = password={token}\n }}"
    with Dovecot(world_readable_directory, settings=settings) as server, TcpProxy(
        server.port
    ) as proxy:
        imap = ChaffImap(chaff, proxy.port, *["--oauth"] * (mechanism != "plain"))
        write_file(chaff.home / "password", token)
        result = imap.run_once("--verbose")
        write_file(chaff.home / "password", "wrong")
        imap.assert_fails(expected_message="refused the login", status=77)
        assert proxy.connection_count == 2
    assert token.encode() not in result.stdout + result.stderr + chaff.db.read_bytes()


def test_documented_setup_works_end_to_end(chaff, world_readable_directory):
    server = Dovecot(world_readable_directory)
    server.populate_folder("INBOX", make_old_messages("ham"))
    server.populate_folder("Junk", make_old_messages("spam"))
    replacements = {
        "imap.example.org": f"localhost:{server.tls_port}",
        "pass show mail": f"cat {write_file(chaff.home / 'password', PASSWORD)}",
    }
    chaff.env["SSL_CERT_FILE"] = str(world_readable_directory / "ca.pem")
    unit = (REPOSITORY_ROOT / "packaging/chaff-imap@.service").read_text()
    command = re.search("ExecStart=(.*)", unit)[1].replace("%E", ".config").replace("%i", "home")
    with server, ImapClient(server.port) as user:
        run_shell_script(
            chaff, get_doc_block("imap-config", replacements) + get_doc_block("imap-first-run")
        )
        assert chaff.get_message_counts() == (150, 150)
        user.deliver_message(SPAM)
        run_shell_script(chaff, command + " --once")
        assert user.has_message("Junk", SPAM)
