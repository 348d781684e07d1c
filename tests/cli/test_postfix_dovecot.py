"""End-to-end tests of Postfix, Dovecot and chaffd, configured from the documentation."""

import contextlib
import random
import re
import shutil
import smtplib
import subprocess
import threading
import time

import pytest

from docs import get_doc_block, run_shell_script
from mail_server import MailServer
from server import Server, requires_root, requires_servers, wait_until
from support import (
    DEBUG_BUILD,
    REPOSITORY_ROOT,
    Chaff,
    create_maildir,
    make_message,
    read_corpus_index,
    split_verdict,
    write_file,
)

pytestmark = [requires_servers, requires_root]
SPAM, HAM = make_message("spam", 1, 200), make_message("ham", 1, 200)
USERS = ("pat", "kim", "lee")


@pytest.fixture
def start_multiuser_server(world_readable_directory):
    """Returns a function that starts all three servers.

    chaffd runs as its own user, on stores that root has trained from another user's mail.
    """
    with contextlib.ExitStack() as stack:

        def start_multiuser_server(postfix_settings="", train_arguments=()):
            admin, service = Chaff(world_readable_directory), Chaff(
                world_readable_directory, world_readable_directory
            )
            shutil.copy(DEBUG_BUILD / "chaffd", world_readable_directory)
            service.credentials = {"user": "daemon", "group": "daemon", "extra_groups": []}
            chaffd = Server(service)
            site = MailServer(world_readable_directory, chaffd.ports)
            chaffd.get_listen_arguments, chaffd.arguments = list, ["--config", site.config]
            site.admin, site.chaffd = admin, chaffd
            for first_number, user in zip((1000, 2000, 3000), USERS):
                for label, folder in (("ham", ""), ("spam", ".Junk")):
                    mail = [make_message(label, first_number + number) for number in range(80)]
                    create_maildir(site.get_home(user) / "Maildir" / folder, mail)
            run_shell_script(admin, get_doc_block("passwords", site.replacements))
            if train_arguments:
                admin.with_release_build()("train", "--config", site.config, *train_arguments)
            else:
                assert (
                    run_shell_script(
                        admin, "exec 2>&1\n" + get_doc_block("seeding", site.replacements)
                    )
                    == ""
                )
            for server in (chaffd, site.run_postfix(postfix_settings), site.run_dovecot()):
                stack.enter_context(server)
            return site

        yield start_multiuser_server


def make_spam_from(sender, number):
    return re.sub(rb"From: .*", b"From: " + sender.encode(), make_message("spam", number, 200))


def wait_for_delivery(site, user, mail):
    """Waits until `mail` is delivered to `user`, and returns (folder, delivered message)."""

    def find_deliveries():
        deliveries = [
            (folder, message)
            for folder in (".", ".Junk", ".Old")
            for message in site.read_delivered_messages(user, folder)
        ]
        return [
            (folder, message)
            for folder, message in deliveries
            if message.endswith(mail.split(b"\n\n")[1])
        ]

    (delivery,) = wait_until(find_deliveries, 10)
    return delivery


def test_site_lifecycle_from_initial_training_to_user_removal(start_multiuser_server):
    site = start_multiuser_server()

    def get_stats(*arguments):
        return site.admin.run_json("stats", "--config", site.config, *arguments)

    assert (get_stats()["spam_messages"], get_stats()["ham_messages"]) == (240, 240)
    assert site.chaffd.send_http_request("GET", "/health")[0] == 200

    # One user's Sieve rule matches X-Spam-Flag; another's keeps one sender in INBOX.
    rule = 'require "fileinto"; if header :contains "%s" "%s" { fileinto "%s"; }'
    write_file(site.get_home("lee") / "own.sieve", rule % ("X-Spam-Flag", "YES", "Old"))
    write_file(site.get_home("kim") / "own.sieve", rule % ("From", "shop@", "INBOX"))
    create_maildir(site.get_home("lee") / "Maildir/.Old")
    subprocess.run(["chown", "-R", "nobody", site.get_home("lee")], check=True)
    # Dovecot assigns UIDs on first access, and the next delivery must get the highest.
    with site.open_imap_session("pat") as client:
        client.select("Junk")
    shop_message = make_spam_from("shop@example.com", 2)
    site.send_message(b"X-CHAFF: ham\nX-Spam-Flag: NO\n" + shop_message, *USERS)
    site.send_message(HAM, "pat")
    assert [wait_for_delivery(site, user, shop_message)[0] for user in USERS] == [
        ".Junk",
        ".",
        ".Old",
    ]
    fields = re.findall(
        rb"(?mi)^x-(?:chaff|spam-flag): (\w+)", wait_for_delivery(site, "pat", shop_message)[1]
    )
    assert fields == [b"spam", b"YES"] and wait_for_delivery(site, "pat", HAM)[0] == "."

    # A move out of Junk applies to that user only, also via an alias or with two recipients.
    site.move_last_message("pat", "Junk", "INBOX")
    to_alias, to_both = make_spam_from("shop@example.com", 3), make_spam_from("shop@example.com", 4)
    site.send_message(to_alias, "info")
    site.send_message(to_both, "pat", "lee")
    assert [wait_for_delivery(site, "pat", mail)[0] for mail in (to_alias, to_both)] == [".", "."]
    assert b"X-Spam-Flag" not in wait_for_delivery(site, "pat", to_both)[1]
    assert wait_for_delivery(site, "lee", to_both)[0] == ".Old"
    write_file(site.directory / "message.eml", to_alias)
    assert "moved their mail out of Junk" in run_shell_script(
        site.admin, get_doc_block("one-user", site.replacements)
    )

    # Only moves into and out of Junk train the store.
    for source, target, expected_spam_count in (
        ("Junk", "Spam", 80),
        ("Junk", "Papierkorb", 80),
        ("INBOX", "Projekte", 80),
        ("INBOX", "Spam", 81),
        ("Spam", "Projekte", 80),
    ):
        site.move_last_message("lee", source, target)
        assert get_stats("--user", "lee@example.net")["spam_messages"] == expected_spam_count

    # Outgoing mail is not tagged for any recipient, and Bcc recipients become correspondents.
    outgoing, reply = make_spam_from("pat@example.net", 5), make_spam_from("far@example.com", 6)
    site.send_message(outgoing, "kim", "far@example.com", login="pat")
    for user in ("kim", "../example.com/far"):
        folder, delivered = wait_for_delivery(site, user, outgoing)
        assert folder == "." and not re.search(rb"(?mi)^x-(chaff|spam)", delivered)
    wait_until(lambda: site.chaffd.check_message(reply, "pat@example.net")["verdict"] != "spam")
    site.send_message(reply, "pat", "kim")
    assert [wait_for_delivery(site, user, reply)[0] for user in ("pat", "kim")] == [".", ".Junk"]

    shutil.rmtree(site.get_home("pat"))
    run_shell_script(site.admin, get_doc_block("remove-user", site.replacements))
    assert (get_stats()["spam_messages"], get_stats()["ham_messages"]) == (160, 160)
    assert len(list(site.directory.glob("stores/users/*.db"))) == 2
    wait_until(lambda: site.chaffd.check_message(reply, "pat@example.net")["verdict"] == "spam")
    assert not re.search("Error|Fatal|Warning", (site.directory / "dovecot.log").read_text())


def test_spamass_milter(start_multiuser_server, world_readable_directory):
    site = start_multiuser_server(f"smtpd_milters = unix:{world_readable_directory}/spamass.sock")
    command = get_doc_block(
        "spamass-milter", {**site.replacements, "/run": world_readable_directory}
    ).split()
    command[0] = REPOSITORY_ROOT / "build/unpacked/usr/sbin/spamass-milter"
    rule = 'require "fileinto"; if header :is "X-Spam-Flag" "YES" { fileinto "Junk"; }'
    write_file(site.get_home("pat") / "own.sieve", rule)
    with subprocess.Popen(command, umask=0) as milter:
        try:
            wait_until((world_readable_directory / "spamass.sock").exists)
            site.send_message(b"X-Spam-Flag: NO\n" + SPAM, "pat")
            site.send_message(HAM, "pat")
            assert [wait_for_delivery(site, "pat", mail)[0] for mail in (SPAM, HAM)] == [
                ".Junk",
                ".",
            ]
        finally:
            milter.kill()


def test_milter_verdicts_match_scan_of_delivered_mail(
    start_multiuser_server, find_corpus, world_readable_directory
):
    """Each message is sent as from the host in its topmost external Received field."""
    mail = random.Random(1).sample(read_corpus_index(find_corpus("spamassassin") / "index"), 3500)
    index_path = write_file(
        world_readable_directory / "index",
        "".join(f"{label} {path}\n" for label, path in mail[1000:]),
    )
    site = start_multiuser_server(train_arguments=["--index", index_path])
    # Disable classification at final delivery, which would replace the milter's verdict.
    write_file(world_readable_directory / "dovecot/judge.sieve", "")
    received_pattern = rb"Received: from ([\w.-]+) \(([\w.-]+) \[(?!127)(\d+\.\d+\.\d+\.\d+)\]"
    for _, path in mail[:1000]:
        text = re.sub(rb"\AFrom .*\n", b"", path.read_bytes())
        match = re.search(received_pattern, text)
        client = [part.decode() for part in match.groups()] if match else ("example.org", "", "")
        with contextlib.suppress(AssertionError):
            site.send_message(text, "new", client=client)
            continue
        site.send_message(text, "new")
    root = site.get_home("new") / "Maildir"
    wait_until(lambda: len(list(root.glob("**/new/[0-9]*"))) == 1000, 120)
    lines = site.admin.with_release_build().run_json_lines("scan", "--config", site.config, root)
    recorded = [split_verdict(open(line["source"], "rb").read())[0] for line in lines]
    same_verdict_count = sum(
        value.startswith(line["verdict"]) for value, line in zip(recorded, lines)
    )
    same_score_count = sum(
        f"score={line['score']:.2f}" in value for value, line in zip(recorded, lines)
    )
    print(
        f"of {len(lines)}, {same_verdict_count} verdicts and {same_score_count} scores are the same"
    )
    assert same_verdict_count >= 990 and same_score_count >= 900


def test_killing_chaffd_during_delivery_loses_no_mail(start_multiuser_server):
    site = start_multiuser_server()
    accepted, deferral_codes, stop_event = [], [], threading.Event()

    def send_until_stopped():
        while not stop_event.is_set():
            mail = HAM + b"number %d\n" % len(accepted)
            try:
                site.send_message(mail, "pat")
                accepted.append(mail)
            except smtplib.SMTPResponseException as error:
                deferral_codes.append(error.smtp_code)
            except smtplib.SMTPRecipientsRefused as error:
                deferral_codes.append(error.recipients["pat@example.net"][0])

    sender_thread = threading.Thread(target=send_until_stopped)
    sender_thread.start()
    try:
        for number in range(5):
            initial_counts = len(accepted), len(deferral_codes)
            wait_until(lambda: len(accepted) > initial_counts[0] + 2)
            time.sleep(number / 300)
            site.chaffd.kill_process()
            wait_until(lambda: len(deferral_codes) > initial_counts[1])
            site.chaffd.start_process()
    finally:
        stop_event.set()
        sender_thread.join()
    assert all(400 <= code < 500 for code in deferral_codes)
    wait_until(lambda: len(site.read_delivered_messages("pat")) == len(accepted))
    assert all(b"X-Chaff: ham" in mail for mail in site.read_delivered_messages("pat"))
    bodies = {mail.split(b"\n\n")[1] for mail in site.read_delivered_messages("pat")}
    assert bodies == {mail.split(b"\n\n")[1] for mail in accepted}
