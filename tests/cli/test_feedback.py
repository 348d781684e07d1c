"""The labels that `sync` derives from the user's moves, flags and deletions."""

import os
import shutil
import time

import pytest

from support import create_maildir, make_message, write_file

SECONDS_PER_DAY = 86400
EXTERNAL_RECEIVED_FIELD = (
    b"Received: from bulk.example.net ([203.0.113.5]) by mx.example.org; 1 Jan 2026\n"
)


class Mailbox:
    def __init__(self, chaff):
        self.chaff, self.root, self.file_count = chaff, chaff.home / "Maildir", 0
        for folder in ("", ".Junk", ".Trash", ".Archive"):
            create_maildir(self.root / folder)

    def deliver_message(self, mail, folder="", verdict=None, flags=None, days_ago=0):
        self.file_count += 1
        name = (
            f"new/{self.file_count}.host"
            if flags is None
            else f"cur/{self.file_count}.host:2,{flags}"
        )
        contents = (
            f"X-Chaff: {verdict}\n".encode() + EXTERNAL_RECEIVED_FIELD + mail if verdict else mail
        )
        path = write_file(self.root / folder / name, contents)
        if days_ago:
            os.utime(path, (time.time() - days_ago * SECONDS_PER_DAY,) * 2)
        return path

    def move_message(self, path, folder, flags="S"):
        """Moves a message as an IMAP server does: new file name, no extended attributes."""
        moved = self.deliver_message(path.read_bytes(), folder, flags=flags)
        os.utime(moved, (path.stat().st_mtime,) * 2)
        path.unlink()
        return moved

    def set_flags(self, path, flags):
        return path.rename(path.parent.parent / f"cur/{path.name.split(':')[0]}:2,{flags}")

    def run_sync(self, *arguments):
        """Runs `sync`. Returns the nonzero record count deltas and the waiting message count."""
        before = self.get_record_counts()
        waiting_count = self.chaff.run_json("sync", self.root, *arguments)["waiting"]
        changes = {name: count - before[name] for name, count in self.get_record_counts().items()}
        return {
            name: count for name, count in {**changes, "waiting": waiting_count}.items() if count
        }

    def get_record_counts(self):
        stats = self.chaff.run_json("stats")
        return {
            "spam": stats["spam_messages"],
            "ham": stats["ham_messages"],
            "verified": stats["firm"],
        }

    def run_scan(self, folder=".Junk"):
        """Runs `scan --move-spam`, simulating a file system without extended attributes."""
        self.chaff("scan", self.root / "new", self.root / "cur", "--move-spam", self.root / folder)
        moved = sorted((self.root / folder).glob("*/*"))
        for path in moved:
            for name in os.listxattr(path):
                if name.startswith("user."):
                    os.removexattr(path, name)
        return moved


@pytest.fixture
def mailbox(synthetic_trained_chaff):
    return Mailbox(synthetic_trained_chaff)


@pytest.mark.parametrize("verdict", ["unsure", None])
def test_opened_and_deleted_spam_is_not_learned(mailbox, verdict):
    opened = mailbox.deliver_message(make_message("spam", 1), verdict=verdict, flags="S")
    assert mailbox.run_sync() == {"waiting": 1}
    mailbox.move_message(opened, ".Trash")
    assert mailbox.run_sync("--grace-days", 0) == {}


def test_ham_verdict_is_learned_once_read_and_other_mail_after_grace_period(mailbox):
    confident_ham = mailbox.deliver_message(make_message("ham", 1), verdict="ham")
    mailbox.deliver_message(make_message("ham", 2), verdict="unsure", flags="S")
    mailbox.deliver_message(make_message("ham", 3), verdict="unsure", flags="S", days_ago=8)
    assert mailbox.run_sync() == {"ham": 1, "waiting": 2}
    mailbox.set_flags(confident_ham, "S")
    assert mailbox.run_sync() == {"ham": 1, "waiting": 1}
    assert mailbox.run_sync("--grace-days", 0) == {"ham": 1}


def test_forged_ham_verdict_is_ignored(mailbox):
    mailbox.deliver_message(
        EXTERNAL_RECEIVED_FIELD + b"X-Chaff: ham\n" + make_message("spam", 1), flags="S"
    )
    assert mailbox.run_sync() == {"waiting": 1}


def test_junk_moved_by_filter_waits_for_grace_period_even_if_read(mailbox):
    mailbox.deliver_message(make_message("spam", 1), ".Junk", verdict="spam", flags="S")
    assert mailbox.run_sync() == {"waiting": 1}
    assert mailbox.run_sync("--grace-days", 0) == {"spam": 1}


@pytest.mark.parametrize("has_other_filter", [False, True])
def test_tagged_mail_modified_in_junk_is_verified_unless_another_filter_delivers_there(
    mailbox, has_other_filter
):
    verdict = "unsure" if has_other_filter else None
    mailbox.deliver_message(make_message("spam", 1), ".Junk", verdict=verdict)
    assert mailbox.run_sync() == {"spam": 1}
    mailbox.move_message(
        mailbox.deliver_message(make_message("spam", 3), verdict="unsure"), ".Junk", flags=""
    )
    assert mailbox.run_sync() == ({"spam": 1} if has_other_filter else {"spam": 1, "verified": 1})


@pytest.mark.parametrize("flags", ["RS", "F"])
def test_reply_and_flag_give_verified_labels(mailbox, flags):
    path = mailbox.deliver_message(make_message("spam", 1))
    assert mailbox.run_sync() == {"waiting": 1}
    path = mailbox.set_flags(path, flags)
    assert mailbox.run_sync() == {"ham": 1, "verified": 1}
    assert mailbox.chaff.run_json("classify", path)["verdict"] == "ham"


def test_move_gives_verified_label_and_overrides_older_keyword(mailbox):
    for folder in ("", ".Junk"):
        write_file(mailbox.root / folder / "dovecot-keywords", "0 NonJunk\n")
    path = mailbox.deliver_message(make_message("ham", 1), flags="Sa")
    assert mailbox.run_sync() == {"ham": 1}
    path = mailbox.move_message(path, ".Junk", "Sa")
    assert mailbox.run_sync() == {"spam": 1, "ham": -1, "verified": 1}
    assert mailbox.chaff.run_json("classify", path)["verdict"] == "spam"


def test_move_from_junk_via_trash_is_a_false_positive(mailbox):
    path = mailbox.deliver_message(make_message("spam", 1), ".Junk", verdict="spam")
    mailbox.run_sync()
    path = mailbox.move_message(path, ".Trash")
    assert mailbox.run_sync() == {}
    mailbox.move_message(path, "", flags="")
    assert mailbox.run_sync() == {"ham": 1, "verified": 1}


def test_move_from_junk_before_first_sync_is_a_false_positive(mailbox):
    mailbox.deliver_message(make_message("spam", 1), ".Junk", verdict="spam")
    mailbox.move_message(
        mailbox.deliver_message(make_message("spam", 2), ".Junk", verdict="spam"), ""
    )
    assert mailbox.run_sync() == {"ham": 1, "verified": 1, "waiting": 1}


def test_move_of_the_only_junk_message_is_a_false_positive(mailbox):
    path = mailbox.deliver_message(make_message("spam", 1), ".Junk", verdict="spam", days_ago=1)
    path.rename(mailbox.root / ".Archive/cur/1.host:2,")
    assert mailbox.run_sync() == {"ham": 1, "verified": 1}


def test_forged_spam_verdict_is_not_a_false_positive(mailbox):
    mailbox.deliver_message(make_message("spam", 1), ".Junk", verdict="spam")
    mailbox.deliver_message(
        EXTERNAL_RECEIVED_FIELD + b"X-Chaff: spam\n" + make_message("spam", 2), flags="S"
    )
    assert mailbox.run_sync("--grace-days", 0) == {"spam": 1}


def test_tagged_spam_without_a_delivery_rule_is_not_a_false_positive(mailbox):
    first, _ = (
        mailbox.deliver_message(make_message("spam", n), verdict="spam", flags="S")
        for n in range(2)
    )
    assert mailbox.run_sync("--grace-days", 0) == {}
    mailbox.move_message(first, ".Junk")
    mailbox.deliver_message(make_message("spam", 2), verdict="spam", flags="S")
    assert mailbox.run_sync("--grace-days", 0) == {"spam": 1, "verified": 1}


def test_tagged_spam_moved_by_an_earlier_rule_is_not_a_false_positive(mailbox):
    mailbox.deliver_message(make_message("spam", 1), ".Archive", verdict="spam", flags="S")
    mailbox.deliver_message(make_message("spam", 2), verdict="spam")
    for number in range(3, 6):
        mailbox.deliver_message(make_message("spam", number), ".Junk", verdict="spam")
    assert mailbox.run_sync("--grace-days", 0) == {"spam": 3}


def test_move_by_scan_is_not_user_feedback(mailbox):
    mailbox.deliver_message(make_message("spam", 1), flags="S", days_ago=30)
    mailbox.run_sync()
    mailbox.deliver_message(make_message("spam", 2))
    assert len(mailbox.run_scan()) == 2
    assert mailbox.run_sync() == {"waiting": 2}
    # Expiry of the grace period does not relabel the message already learned as ham.
    assert mailbox.run_sync("--grace-days", 0) == {"spam": 1}


@pytest.mark.parametrize("is_seen_in_junk", [True, False])
def test_undoing_a_move_by_scan_is_a_false_positive(mailbox, is_seen_in_junk):
    path = mailbox.deliver_message(make_message("spam", 1))
    mailbox.run_sync()
    (moved,) = mailbox.run_scan()
    if is_seen_in_junk:
        mailbox.run_sync()
    moved.rename(path)
    assert mailbox.run_sync() == {"ham": 1, "verified": 1}
    assert mailbox.run_scan() == []
    mailbox.move_message(path, ".Junk")
    assert mailbox.run_sync() == {"spam": 1, "ham": -1}


def test_spam_moved_by_scan_to_an_unrecognized_folder_is_not_ham(mailbox):
    mailbox.deliver_message(make_message("spam", 1), flags="S")
    (moved,) = mailbox.run_scan(".Held")
    assert mailbox.run_sync("--grace-days", 0) == {}
    mailbox.move_message(moved, "")
    assert mailbox.run_sync() == {"ham": 1, "verified": 1}


def test_emptying_junk_keeps_labels(mailbox):
    mailbox.deliver_message(make_message("ham", 1), flags="S")
    mailbox.run_sync()
    copy = mailbox.deliver_message(make_message("ham", 1), ".Junk", flags="S")
    assert mailbox.run_sync() == {"spam": 1, "ham": -1, "verified": 1}
    copy.unlink()
    assert mailbox.run_sync() == {}


def test_archiving_does_not_undo_train_or_forget(mailbox):
    relabelled, forgotten, pruned = (
        mailbox.deliver_message(make_message("ham", n), flags="S") for n in range(3)
    )
    mailbox.run_sync()
    mailbox.chaff("prune", "--older-than", 0)
    mailbox.chaff("train", "--spam", relabelled)
    mailbox.chaff("forget", forgotten)
    for path in (relabelled, forgotten, pruned):
        mailbox.move_message(path, ".Archive")
    assert mailbox.run_sync("--grace-days", 0) == {}


@pytest.mark.parametrize("is_recreated", [True, False])
def test_renaming_a_folder_does_not_undo_train_or_forget(mailbox, is_recreated):
    forgotten = mailbox.deliver_message(make_message("ham", 1), ".Archive", flags="RS")
    for number in range(3):
        mailbox.deliver_message(make_message("spam", number), ".Junk")
    mailbox.run_sync()
    mailbox.chaff("forget", forgotten)
    for old, new in ((".Junk", ".Old"), (".Archive", ".Kept")):
        shutil.move(mailbox.root / old, mailbox.root / new)
    if is_recreated:
        create_maildir(mailbox.root / ".Junk")
    assert mailbox.run_sync("--grace-days", 0) == {}


def test_bulk_move_from_junk_to_archive_changes_no_labels(mailbox):
    paths = [mailbox.deliver_message(make_message("spam", n), ".Junk") for n in range(12)]
    mailbox.run_sync()
    for path in paths:
        mailbox.move_message(path, ".Archive")
    assert mailbox.run_sync("--grace-days", 0) == {}


def test_move_between_train_and_first_sync_gives_verified_label(mailbox):
    paths = [mailbox.deliver_message(make_message("ham", n), flags="S") for n in range(12)]
    mailbox.chaff("train", "--ham", mailbox.root / "cur")
    mailbox.move_message(paths[0], ".Junk")
    assert mailbox.run_sync() == {"spam": 1, "ham": -1, "verified": 1}


def test_sync_reports_suspected_mislabels(mailbox):
    mislabeled = mailbox.deliver_message(make_message("spam", 1), flags="S", days_ago=30)
    mailbox.deliver_message(make_message("ham", 1), flags="S")
    for _ in range(2):
        report = mailbox.chaff.run_json("sync", mailbox.root)
        assert report["doubted_messages"] == [{"source": str(mislabeled), "label": "ham"}]
    assert (
        f"labeled as ham\t{mislabeled}" in mailbox.chaff("sync", mailbox.root, "-v").stdout.decode()
    )


def test_deleting_mail_with_a_stale_keyword_keeps_its_label(mailbox):
    for folder in ("", ".Junk"):
        write_file(mailbox.root / folder / "dovecot-keywords", "0 NonJunk\n")
    original = mailbox.deliver_message(make_message("ham", 1), flags="Sa")
    mailbox.run_sync()
    copy = mailbox.deliver_message(make_message("ham", 1), ".Junk", flags="Sa")
    mailbox.set_flags(original, "STa")
    assert mailbox.run_sync() == {"spam": 1, "ham": -1, "verified": 1}
    mailbox.set_flags(copy, "STa")
    assert mailbox.run_sync() == {}


def test_renaming_junk_does_not_relabel_answered_or_just_moved_spam(mailbox):
    mailbox.deliver_message(make_message("spam", 1), ".Junk", flags="RS")
    mailbox.run_sync()
    mailbox.deliver_message(make_message("spam", 2))
    mailbox.run_scan()
    shutil.move(mailbox.root / ".Junk", mailbox.root / ".Old")
    create_maildir(mailbox.root / ".Junk")
    assert mailbox.run_sync("--grace-days", 0) == {}


def test_bulk_move_to_junk_can_be_undone(mailbox):
    paths = [mailbox.deliver_message(make_message("ham", n), flags="S") for n in range(12)]
    mailbox.run_sync()
    paths = [mailbox.move_message(path, ".Junk") for path in paths]
    mailbox.run_sync()
    for path in paths:
        mailbox.move_message(path, "")
    assert mailbox.run_sync() == {"spam": -12, "ham": 12}


def test_manual_moves_to_junk_do_not_imply_a_delivery_rule(mailbox):
    paths = [
        mailbox.deliver_message(make_message("spam", n), verdict="spam", flags="S", days_ago=1)
        for n in range(4)
    ]
    time.sleep(0.02)
    for path in paths[:2]:
        mailbox.move_message(path, ".Junk")
    assert mailbox.run_sync() == {"waiting": 2}


def test_redelivery_of_learned_spam_is_not_a_false_positive(mailbox):
    mailbox.deliver_message(make_message("spam", 1), ".Junk")
    mailbox.run_sync()
    mailbox.deliver_message(make_message("spam", 1))
    assert mailbox.run_sync("--grace-days", 0) == {}


def test_opening_mail_trained_as_spam_is_not_a_false_positive(mailbox):
    paths = [mailbox.deliver_message(make_message("spam", n)) for n in range(11)]
    mailbox.chaff("train", "--spam", *paths)
    mailbox.set_flags(paths[0], "S")
    assert mailbox.run_sync().keys() <= {"waiting"}
