import contextlib
import sqlite3

import pytest

from support import (
    SAMPLE_DIRECTORY,
    SPAM,
    create_maildir,
    age_records,
    execute_sql,
    make_mbox,
    make_message,
    write_file,
)


def execute_sql_script(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_restore_recovers_a_backup(sample_trained_chaff):
    before = sample_trained_chaff.scan_scores(SAMPLE_DIRECTORY / "new")
    for _ in range(2):
        sample_trained_chaff("backup", "copy")
    assert (sample_trained_chaff.home / "copy").stat().st_mode & 0o077 == 0
    sample_trained_chaff("train", "--ham", "-", stdin=SPAM)
    sample_trained_chaff("restore", "copy")
    assert sample_trained_chaff.scan_scores(SAMPLE_DIRECTORY / "new") == before
    sample_trained_chaff("restore", "copy", "--db", "new/store")
    assert sample_trained_chaff.scan_scores("--db", "new/store", SAMPLE_DIRECTORY / "new") == before


def test_restore_replaces_a_corrupt_store_and_keeps_a_copy(sample_trained_chaff):
    sample_trained_chaff("backup", "copy")
    sample_trained_chaff.db.write_bytes(b"rubbish" * 1000)
    assert b"renamed to" in sample_trained_chaff("restore", "copy").stderr
    assert sample_trained_chaff.get_message_counts() == (24, 24)
    assert sample_trained_chaff.db.with_name("chaff.db.damaged").read_bytes().startswith(b"rubbish")


def test_corrupt_backup_is_rejected(sample_trained_chaff):
    sample_trained_chaff("backup", "copy")
    write_file(
        sample_trained_chaff.home / "cut", (sample_trained_chaff.home / "copy").read_bytes()[:-5000]
    )
    execute_sql_script(
        sample_trained_chaff.home / "copy", "UPDATE ledger SET label = 1 - label WHERE id = 1"
    )
    sample_trained_chaff.assert_fails(
        "restore", "copy", expected_message="copy: the store is corrupt"
    )
    sample_trained_chaff.assert_fails(
        "restore", "cut", expected_message="cut: the store is corrupt"
    )
    sample_trained_chaff("check")


def test_backup_and_restore_do_not_overwrite_other_files(sample_trained_chaff):
    write_file(sample_trained_chaff.home / "notes", "mine")
    sample_trained_chaff.assert_fails("backup", "notes", expected_message="not a backup", status=73)
    sample_trained_chaff.assert_fails(
        "backup", sample_trained_chaff.db, expected_message="in use", status=73
    )
    sample_trained_chaff("backup", "copy")
    write_file(sample_trained_chaff.home / "mbox", make_mbox([SPAM]))
    sample_trained_chaff.assert_fails(
        "restore", "copy", "--db", "mbox", expected_message="not recognized as a store"
    )
    assert (sample_trained_chaff.home / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    "corrupting_sql",
    [
        "UPDATE ledger SET body_weight = body_weight + 1 WHERE id = 1",
        "UPDATE totals SET spam = spam + 1",
        "UPDATE state SET model = 1",
        "UPDATE counts SET last_id = last_id - 1 WHERE last_id < 4294967295",
        "DELETE FROM counts WHERE last_id = 4294967295",
    ],
)
def test_check_detects_wrong_counts_and_refit_repairs_them(sample_trained_chaff, corrupting_sql):
    execute_sql_script(sample_trained_chaff.db, corrupting_sql)
    sample_trained_chaff.assert_fails("check", expected_message="the store is corrupt")
    sample_trained_chaff("refit")
    sample_trained_chaff("check")
    assert sample_trained_chaff.run_json("stats")["model"] == "standard"


@pytest.mark.parametrize(
    "script, expected_message",
    [("PRAGMA user_version = 99", "newer chaff"), ("PRAGMA application_id = 0", "another program")],
)
def test_newer_or_foreign_database_is_rejected_unmodified(
    sample_trained_chaff, script, expected_message
):
    sample_trained_chaff("backup", "copy")
    sample_trained_chaff("backup", "other")
    execute_sql_script(sample_trained_chaff.home / "other", script)
    before = (sample_trained_chaff.home / "other").read_bytes()
    for command in (["train", "--spam", "-"], ["stats"], ["refit"], ["prune"], ["restore", "copy"]):
        sample_trained_chaff.assert_fails(
            *command, "--db", "other", expected_message=expected_message, stdin=SPAM
        )
    assert [path.read_bytes() for path in sample_trained_chaff.home.glob("other*")] == [before]


@pytest.fixture
def chaff_with_1000_messages(chaff):
    write_file(chaff.home / "spam", make_mbox(make_message("spam", n) for n in range(40)))
    write_file(chaff.home / "ham", make_mbox(make_message("ham", n) for n in range(960)))
    chaff("train", "--spam", "spam", "--ham", "ham")
    return chaff


def test_prune_by_age_count_and_size(chaff_with_1000_messages):
    assert chaff_with_1000_messages.run_json("prune")["pruned"] == 0
    age_records(chaff_with_1000_messages.db, 40, "id <= 10")
    assert chaff_with_1000_messages.run_json("prune", "--older-than", 30)["spam_messages"] == 30
    chaff_with_1000_messages("prune", "--max-messages", 800)
    assert chaff_with_1000_messages.get_message_counts() == (30, 770)
    assert (
        chaff_with_1000_messages.run_json("forget", "-", stdin=make_message("ham", 0))["unknown"]
        == 1
    )
    assert chaff_with_1000_messages.run_json("prune", "--max-size", "200k")["pruned"] > 0
    assert 120_000 < chaff_with_1000_messages.db.stat().st_size <= 200_000
    chaff_with_1000_messages("check")
    chaff_with_1000_messages.assert_fails(
        "prune", "--max-size", 500, expected_message="such as 50M", status=64
    )


def test_training_keeps_the_store_bounded(chaff_with_1000_messages):
    report = chaff_with_1000_messages.run_json(
        "train", "--ham", "-", "--max-messages", 1000, stdin=SPAM
    )
    assert (report["pruned"], report["spam_messages"], report["ham_messages"]) == (51, 40, 910)


def test_stats_warns_of_missing_training_data(chaff_with_1000_messages):
    age_records(chaff_with_1000_messages.db, 100, "label = 0")
    text = chaff_with_1000_messages("stats").stdout.decode()
    assert "Train more spam" in text and "No ham has been learned for 100 days" in text


def test_repairing_a_corrupt_limit_prunes_nothing(chaff_with_1000_messages):
    execute_sql(chaff_with_1000_messages.db, "UPDATE state SET max_messages = 1")
    chaff_with_1000_messages("refit")
    assert chaff_with_1000_messages.run_json("train", "--ham", "-", stdin=SPAM)["pruned"] == 0


def test_max_messages_limit_persists(chaff_with_1000_messages):
    chaff_with_1000_messages("train", "--ham", "-", "--max-messages", 300_000, stdin=SPAM)
    chaff_with_1000_messages("train", "--spam", "-", stdin=SPAM)
    chaff_with_1000_messages("prune", "--older-than", 30)
    assert chaff_with_1000_messages.run_json("stats")["max_messages"] == 300_000
    chaff_with_1000_messages("train", "--ham", "-", "--max-messages", 1001, stdin=SPAM)
    assert (
        chaff_with_1000_messages.run_json("train", "--ham", "-", stdin=make_message("ham", 5000))[
            "pruned"
        ]
        == 51
    )


def test_pruning_uses_message_date_and_keeps_verified_records(chaff):
    def make_dated_message(number, year):
        return b"Date: Mon, 2 Mar %d 10:00:00 +0000\n" % year + make_message("ham", number)

    root = chaff.home / "Maildir"
    create_maildir(root / ".Archive", [make_dated_message(n, 2020) for n in range(60)])
    create_maildir(root / ".Zoo", [make_dated_message(n, 2010) for n in range(60, 200)])
    (answered,) = create_maildir(
        root / ".Zoo", [make_dated_message(200, 2000)], flags="RS", first_number=200
    )
    chaff("sync", root, "--max-messages", 100)
    assert chaff.run_json("forget", root / ".Archive", answered) == {"forgotten": 61, "unknown": 0}


def test_unreachable_size_limit_is_rejected_and_changes_nothing(chaff_with_1000_messages):
    execute_sql(
        chaff_with_1000_messages.db,
        "INSERT INTO notes VALUES (?1, ?2, row_checksum(?1, ?2))",
        "entries elsewhere",
        bytes(400000),
    )
    chaff_with_1000_messages.assert_fails(
        "prune", "--max-size", "300k", "--older-than", 30, expected_message="nothing was pruned"
    )
    assert chaff_with_1000_messages.get_message_counts() == (40, 960)
    assert chaff_with_1000_messages.run_json("prune", "--max-size", "700k")["ham_messages"] > 200
    assert chaff_with_1000_messages.db.stat().st_size <= 700_000


def test_corruption_errors_name_a_remedy_that_applies(sample_trained_chaff):
    chaff = sample_trained_chaff
    chaff("backup", "copy")
    execute_sql(chaff.home / "copy", "UPDATE ledger SET time = time + 1 WHERE id = 3")
    stderr = chaff("restore", "copy", status=65).stderr
    assert b"use another backup" in stderr and b"chaff restore" not in stderr
    execute_sql(chaff.db, "UPDATE counts SET entries = zeroblob(length(entries))")
    chaff.assert_fails("check", expected_message="chaff refit")
