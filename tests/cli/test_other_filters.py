"""Only the user's own actions give verified labels, whatever other software does in the account."""

import contextlib
import os
import random

import pytest

from accounts import ImapAccount, MaildirAccount
from dovecot import Dovecot, ImapClient
from imap import ChaffImap
from server import requires_root, requires_servers
from support import RELEASE_0_2_DATA, execute_sql, make_message, read_sample_messages, write_file

SEEN = r"\Seen"
PASSED = b"Authentication-Results: mx.example.org; dmarc=pass header.from=%s\n"
SENT = b"From: me@example.org\nTo: friend@example.net\nSubject: hello\n\nSee you soon.\n"


def make_mail(label, number, sender=None):
    """Returns an authenticated message with the words of `label`, by default from a new sender."""
    sender = (sender or f"{label}-{number}@example.com").encode()
    body = make_message(label, number, 200).split(b"\n", 1)[1]
    return PASSED % sender.split(b"@")[1] + b"From: " + sender + b"\n" + body


def make_notice(number):
    """Returns a message whose words occur in no other kind of mail."""
    words = " ".join(f"notice{n}x" for n in random.Random(number).sample(range(70), 60))
    header = PASSED % b"shop.example" + b"From: codes@shop.example\nSubject: Your code\n\n"
    return header + f"{words} {number}\n".encode()


@pytest.fixture(params=["sync", pytest.param("imap", marks=[requires_servers, requires_root])])
def open_account(request, synthetic_trained_chaff, world_readable_directory):
    """Returns a function that opens one more account on the store, after its first sync."""
    chaff = synthetic_trained_chaff
    with contextlib.ExitStack() as stack:

        def open_next(name):
            if request.param == "sync":
                account = MaildirAccount(chaff, chaff.home / name)
            else:
                (world_readable_directory / name).mkdir()
                server = stack.enter_context(Dovecot(world_readable_directory / name))
                client = stack.enter_context(ImapClient(server.port))
                account = ImapAccount(ChaffImap(chaff, server.port), client)
            account.sync()
            return account

        yield open_next


@pytest.fixture
def account(open_account):
    return open_account("first")


def assert_changes(chaff, **expected):
    """Checks the statistics relative to those of the synthetic store. Unnamed ones must be 0."""
    stats = chaff.run_json("stats")
    stats.update(spam=stats["spam_messages"] - 300, ham=stats["ham_messages"] - 300)
    keys = ("spam", "ham", "firm", "rescued", "correspondents")
    assert {key: stats[key] for key in keys if stats[key]} == expected


def test_a_client_filters_nonjunk_neither_protects_spam_nor_labels_it(chaff, account):
    in_inbox, in_junk = make_mail("spam", 1), make_mail("spam", 2)
    account.deliver_message(in_inbox, flags="NonJunk")
    account.deliver_message(in_junk, "Junk", "NonJunk")
    account.filter_mail()
    assert account.has_message("Junk", in_inbox)
    account.sync("--grace-days", 0)
    assert_changes(chaff, spam=2)


def test_a_first_keyword_is_not_verified_but_replacing_it_is(chaff, account):
    mail = make_mail("ham", 1)
    account.deliver_message(mail, flags=SEEN)
    account.sync()
    account.set_flags(mail, "INBOX", f"{SEEN} NonJunk")
    account.sync()
    assert_changes(chaff, ham=1)
    account.set_flags(mail, "INBOX", f"{SEEN} $Junk")
    account.sync()
    assert_changes(chaff, spam=1, firm=1)
    account.set_flags(mail, "INBOX", SEEN)
    account.sync()
    assert_changes(chaff, ham=1, firm=1, rescued=1, correspondents=1)


def test_a_keyword_can_be_replaced_in_two_steps_and_both_together_change_nothing(chaff, account):
    mail = make_mail("ham", 1)
    account.deliver_message(mail, flags="NonJunk")
    for flags in ("NonJunk", SEEN, f"{SEEN} $Junk", f"{SEEN} $Junk NonJunk"):
        account.set_flags(mail, "INBOX", flags)
        account.sync()
    assert_changes(chaff, spam=1, firm=1)


def test_keywords_swapped_by_a_move_are_not_verified(chaff, account):
    mail = make_mail("spam", 1)
    account.deliver_message(mail, flags="NonJunk")
    account.sync()
    if isinstance(account, MaildirAccount):
        account.move_spam()
        account.set_flags(mail, "Junk", "$Junk")
    account.sync()
    archived = make_mail("ham", 1)
    account.deliver_message(archived, flags=f"{SEEN} $Junk")
    account.sync()
    account.move_messages([archived], "INBOX", "Archive")
    account.set_flags(archived, "Archive", f"{SEEN} NonJunk")
    account.sync()
    assert_changes(chaff)


def test_a_move_by_a_clients_filter_is_not_verified(chaff, account):
    mail = make_mail("ham", 1)
    account.deliver_message(mail)
    account.sync()
    account.move_messages([mail], "INBOX", "Junk")
    account.set_flags(mail, "Junk", "$Junk $Classified")
    account.sync()
    assert_changes(chaff)


@pytest.mark.parametrize("flags", ["", "$Junk"])
def test_a_correspondents_mail_in_junk_is_not_spam_unless_moved_there(chaff, account, flags):
    account.deliver_message(SENT, "Sent", SEEN)
    junked, moved = (make_mail("spam", number, "friend@example.net") for number in (1, 2))
    account.deliver_message(junked, "Junk", flags)
    account.deliver_message(make_mail("spam", 3, "boss@example.net"), "Junk", flags)
    account.sync("--grace-days", 0, "--allow", "boss@example.net")
    assert_changes(chaff, ham=1, correspondents=1)
    if isinstance(account, ImapAccount):
        rescued = make_mail("spam", 4, "friend@example.net")
        account.deliver_message(rescued, "Junk", flags)
        account.sync("--rescue")
        assert account.has_message("INBOX", rescued)
    account.deliver_message(moved)
    account.sync()
    account.move_messages([moved], "INBOX", "Junk")
    account.sync()
    assert_changes(chaff, ham=1, spam=1, firm=1)


def test_the_providers_junk_is_learned_after_the_grace_period(chaff, account):
    account.deliver_message(make_notice(1), "Junk")
    account.sync()
    assert_changes(chaff)
    account.sync("--grace-days", 0)
    assert_changes(chaff, spam=1)


@pytest.mark.parametrize("is_kept_first", [True, False])
def test_notices_of_a_sender_whose_mail_is_kept_stay_in_the_inbox(chaff, account, is_kept_first):
    steps = [
        [(make_mail("ham", 1, "codes@shop.example"), "Archive", SEEN)],
        [(make_notice(number), "Junk") for number in range(3)],
    ]
    for deliveries in steps if is_kept_first else reversed(steps):
        for delivery in deliveries:
            account.deliver_message(*delivery)
        account.sync("--grace-days", 0)
    assert_changes(chaff, ham=1)
    notices = [make_notice(number) for number in range(10, 30)]
    for notice in notices:
        account.deliver_message(notice)
    account.filter_mail()
    assert not any(account.has_message("Junk", notice) for notice in notices)


def test_authenticated_mail_that_the_provider_accepts_outweighs_its_junk(chaff, account):
    for number in range(5):
        account.deliver_message(make_notice(number), "Junk")
    account.sync("--grace-days", 0)
    assert chaff.run_json("classify", stdin=make_notice(10))["verdict"] == "spam"
    account.deliver_message(make_notice(10))
    account.filter_mail()
    assert account.has_message("INBOX", make_notice(10))


def test_one_spam_left_in_the_inbox_does_not_protect_its_sender(chaff, account):
    account.deliver_message(make_mail("ham", 1, "bulk@example.com"), flags=SEEN)
    account.sync("--grace-days", 0)
    for number in range(20):
        account.deliver_message(make_mail("spam", number, "bulk@example.com"), "Junk")
    account.sync("--grace-days", 0)
    assert_changes(chaff, ham=1, spam=20)


def test_a_move_belongs_to_one_account(chaff, open_account):
    accounts = [open_account("first"), open_account("second")]
    spam = [make_mail("spam", number) for number in range(4)]
    for mail in spam:
        accounts[0].deliver_message(mail)
    if isinstance(accounts[0], MaildirAccount):
        accounts[0].move_spam()
    else:
        accounts[0].sync()
    for mail in spam:
        accounts[1].deliver_message(mail)
    accounts[1].filter_mail()
    for account in accounts:
        account.sync("--grace-days", 0)
        assert all(account.has_message("Junk", mail) for mail in spam)
    assert_changes(chaff, spam=4)


def test_accounts_below_one_directory_are_separate(synthetic_trained_chaff):
    chaff = synthetic_trained_chaff
    first, second = (MaildirAccount(chaff, chaff.home / "mail" / name) for name in "ab")
    first.deliver_message(make_mail("spam", 1), "Junk")
    chaff("sync", "mail")
    second.deliver_message(make_mail("spam", 1), flags=SEEN)
    chaff("sync", "mail", "--grace-days", 0)
    assert_changes(chaff, spam=1)


@pytest.mark.parametrize("sizes", [(508,), (8, 12), (12, 8), (4, 4, 4)])
def test_a_bulk_move_from_junk_gives_no_false_positive(chaff, account, sizes):
    spam = [make_mail("spam", number) for number in range(sum(sizes))]
    for mail in spam:
        account.deliver_message(mail, "Junk")
    account.sync("--grace-days", 0)
    for size in sizes:
        account.move_messages(spam[:size], "Junk", "Archive")
        del spam[:size]
        account.sync("--grace-days", 0)
    assert_changes(chaff, spam=sum(sizes))
    account.filter_mail()
    assert account.has_message("Archive", make_mail("spam", 0))


def test_a_false_negative_that_is_read_and_deleted_is_not_ham(chaff, account):
    account.deliver_message(make_mail("ham", 1, "known@example.net"), flags=SEEN)
    account.sync("--grace-days", 0)
    messages = [make_mail("ham", 2), make_mail("ham", 3, "known@example.net")]
    for mail in messages:
        account.deliver_message(mail, flags=SEEN)
    account.sync()
    assert_changes(chaff, ham=3)
    account.move_messages(messages, "INBOX", "Trash")
    account.sync()
    assert_changes(chaff, ham=2)


def test_unread_mail_is_ham_only_if_it_clearly_scores_so(chaff, account):
    for mail in (make_notice(1), make_mail("ham", 1)):
        account.deliver_message(mail)
    account.sync()
    account.sync("--grace-days", 0)
    assert_changes(chaff, ham=1)
    account.set_flags(make_notice(1), "INBOX", SEEN)
    account.sync()
    assert_changes(chaff, ham=1)
    account.sync("--grace-days", 0)
    assert_changes(chaff, ham=2)


def test_a_first_sync_learns_junk_at_once_but_not_unread_spam_as_ham(chaff):
    account = MaildirAccount(chaff, chaff.home / "Maildir")
    for number in range(40):
        account.deliver_message(make_mail("ham", number), flags=SEEN)
        account.deliver_message(make_mail("spam", number), "Junk")
    account.deliver_message(make_mail("spam", 50))
    account.deliver_message(make_mail("ham", 50))
    account.sync("--grace-days", 0)
    assert chaff.get_message_counts() == (40, 41)


@pytest.mark.parametrize("flags", [r"\Flagged", r"\Answered"])
def test_flagged_and_answered_mail_is_not_moved(synthetic_trained_chaff, flags):
    account = MaildirAccount(synthetic_trained_chaff, synthetic_trained_chaff.home / "Maildir")
    account.deliver_message(make_mail("spam", 1), flags=flags)
    account.move_spam()
    assert account.has_message("INBOX", make_mail("spam", 1))


@pytest.mark.parametrize("folder", ["INBOX", "Junk"])
@pytest.mark.parametrize("is_synced", [False, True])
def test_scan_leaves_mail_that_was_moved_out_of_junk(synthetic_trained_chaff, folder, is_synced):
    account = MaildirAccount(synthetic_trained_chaff, synthetic_trained_chaff.home / "Maildir")
    mail = make_mail("spam", 1)
    account.deliver_message(mail, folder)
    account.move_spam()
    if is_synced:
        account.sync()
    account.move_messages([mail], "Junk", "INBOX")
    account.move_spam()
    assert account.has_message("INBOX", mail)


def test_the_configured_cutoff_decides_what_is_a_false_positive(synthetic_trained_chaff):
    chaff, mail = synthetic_trained_chaff, make_notice(1)
    assert chaff.run_json("classify", stdin=mail)["verdict"] == "unsure"
    chaff.write_config("spam-cutoff = 0.1\n")
    chaff("train", "--ham", "-", stdin=mail)
    assert_changes(chaff, ham=1, firm=1, rescued=1, correspondents=1)


def populate_with_keywords(account):
    """Creates the mailbox from which release 0.2 wrote keywords.db."""
    account.deliver_message(SENT, "Sent", SEEN)
    for mail in read_sample_messages("ham"):
        account.deliver_message(mail, flags=f"{SEEN} NonJunk")
    for mail in read_sample_messages("spam"):
        account.deliver_message(mail, "Junk", "NonJunk")
    account.deliver_message(make_mail("ham", 1, "friend@example.net"), "Junk", "$Junk")
    for path in account.root.rglob("*.host*"):
        os.utime(path, (1e9, 1e9) if "Junk" not in path.parent.parent.name else None)


@pytest.mark.parametrize("is_mail_present", [True, False])
def test_a_store_of_release_0_2_recovers_from_false_verified_labels(chaff, is_mail_present):
    write_file(chaff.db, (RELEASE_0_2_DATA / "keywords.db").read_bytes())
    stats = chaff.run_json("stats")
    assert stats["firm"] == 49 and stats["correspondents"] > 10
    account = MaildirAccount(chaff, chaff.home / "Maildir")
    if is_mail_present:
        populate_with_keywords(account)
        execute_sql(chaff.db, "UPDATE notes SET name = ?", f"sightings {account.root}")
        account.sync()
    else:
        assert chaff.run_json("forget", "--all-firm")["forgotten"] == 49
    stats = chaff.run_json("stats")
    counts = [stats[key] for key in ("firm", "correspondents", "spam_messages", "ham_messages")]
    assert counts == ([0, 1, 24, 25] if is_mail_present else [0, 0, 1, 1])
