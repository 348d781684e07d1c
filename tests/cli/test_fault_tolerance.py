"""Killed processes, full disks, missing permissions and concurrent access."""

import contextlib
import fcntl
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import (
    NOBODY_ID,
    SAMPLE_DIRECTORY,
    SPAM,
    Chaff,
    create_maildir,
    execute_sql,
    make_mbox,
    make_message,
    split_verdict,
)

KILLS_PER_TEST = 34


@pytest.fixture
def chaff_with_backups(chaff):
    """A runner with a 600-message store and a Maildir of 600 other messages.

    The backup "base" holds the store as it is, and "full" holds it after syncing the Maildir.
    """
    chaff = chaff.with_release_build()
    for first_number, root in ((0, "old"), (300, "Maildir")):
        for label, folder in (("ham", ""), ("spam", ".Junk")):
            messages = [make_message(label, n) for n in range(first_number, first_number + 300)]
            create_maildir(chaff.home / root / folder, messages)
    chaff("sync", "old")
    chaff("backup", "base")
    chaff("sync", "Maildir")
    chaff("backup", "full")
    chaff("restore", "base")
    return chaff


def kill_at_random(chaff, arguments, reset_state, verify_state):
    rng = random.Random(1)
    duration = kill_count = 0
    for _ in range(KILLS_PER_TEST * 20):
        reset_state()
        start_time = time.monotonic()
        process = chaff.start_process(*arguments)
        if duration:
            time.sleep(rng.uniform(0, duration))
            process.kill()
        process.communicate()
        duration = duration or time.monotonic() - start_time
        kill_count += process.returncode < 0
        verify_state(is_finished=False)
        chaff(*arguments)
        verify_state(is_finished=True)
        if kill_count == KILLS_PER_TEST:
            return
    pytest.fail(f"killed {kill_count} runs before they exited, expected {KILLS_PER_TEST}")


@pytest.mark.parametrize(
    "arguments, expected_counts",
    [
        (["train", "--ham", "Maildir/cur", "--spam", "Maildir/.Junk"], (600, 600)),
        (["sync", "Maildir"], (600, 600)),
        (["prune", "--max-messages", 200], (100, 100)),
        (["restore", "full"], (600, 600)),
    ],
)
def test_killed_command_is_atomic(chaff_with_backups, arguments, expected_counts):
    def verify_state(is_finished):
        report = chaff_with_backups.run_json("check")
        counts = report["spam_messages"], report["ham_messages"]
        assert counts == expected_counts or (counts == (300, 300) and not is_finished)

    kill_at_random(
        chaff_with_backups, arguments, lambda: chaff_with_backups("restore", "base"), verify_state
    )


def test_killed_refit_leaves_the_old_or_the_new_counts(chaff_with_backups):
    def read_counts_table():
        chaff_with_backups("check")
        return execute_sql(chaff_with_backups.db, "SELECT * FROM counts")

    chaff_with_backups("train", "--ham", "-", stdin=make_message("spam", 5000))
    chaff_with_backups("backup", "before-refit")
    before = read_counts_table()
    chaff_with_backups("refit")
    after = read_counts_table()
    assert before != after

    def verify_state(is_finished):
        assert read_counts_table() in ([after] if is_finished else [before, after])

    kill_at_random(
        chaff_with_backups,
        ["refit"],
        lambda: chaff_with_backups("restore", "before-refit"),
        verify_state,
    )


def test_killed_move_loses_no_message(chaff_with_backups, other_file_system_directory):
    messages = [make_message("spam", n) for n in range(200)]

    def reset_state():
        shutil.rmtree(other_file_system_directory / "Junk", ignore_errors=True)
        create_maildir(chaff_with_backups.home / "in", messages)

    def verify_state(is_finished):
        files = [
            *chaff_with_backups.home.glob("in/cur/*"),
            *other_file_system_directory.glob("Junk/cur/*"),
        ]
        copy_counts = Counter(path.read_bytes() for path in files)
        assert copy_counts.keys() == set(messages)
        assert max(copy_counts.values()) <= (1 if is_finished else 2)
        assert not is_finished or not list(chaff_with_backups.home.glob("in/cur/*"))

    arguments = [
        "scan",
        "in",
        "--spam-cutoff",
        0,
        "--move-spam",
        other_file_system_directory / "Junk",
    ]
    kill_at_random(chaff_with_backups, arguments, reset_state, verify_state)


@pytest.mark.parametrize(
    "arguments",
    [
        ["sync", "Maildir"],
        ["refit"],
        ["restore", "full"],
        ["backup", "base"],
        ["prune", "--max-messages", 200],
    ],
)
def test_full_disk_is_reported(chaff_with_backups, arguments):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    chaff_with_backups.assert_fails(
        *arguments, expected_message="disk", status=74, preexec_fn=limit_file_size
    )
    for store in (chaff_with_backups.db, "base"):
        assert chaff_with_backups.run_json("check", "--db", store)["spam_messages"] == 300


def test_concurrent_train_and_filter_lose_no_update(chaff):
    chaff = chaff.with_release_build()

    def train_messages(worker):
        for number in range(30):
            label = ("spam", "ham")[number % 2]
            chaff("train", f"--{label}", "-", stdin=make_message(label, worker * 100 + number))

    def run_filters(_):
        return {split_verdict(chaff("filter", stdin=SPAM).stdout)[0] for _ in range(100)}

    with ThreadPoolExecutor(16) as pool:
        trainers, verdicts = pool.map(train_messages, range(8)), pool.map(run_filters, range(8))
        list(trainers)
        reasons = [value for values in verdicts for value in values if "reason" in value]
    assert all("no store yet" in reason or "to learn from" in reason for reason in reasons)
    report = chaff.run_json("check")
    assert (report["spam_messages"], report["ham_messages"]) == (120, 120)


def test_filter_does_not_wait_for_a_writer(sample_trained_chaff):
    with contextlib.closing(sqlite3.connect(sample_trained_chaff.db)) as writer:
        writer.executescript("BEGIN EXCLUSIVE; DELETE FROM counts")
        assert sample_trained_chaff("filter", stdin=SPAM).stdout.startswith(b"X-Chaff: spam")


@pytest.mark.parametrize("wal_file_access", ["shared", "private", "absent"])
def test_read_only_user_can_filter(world_readable_directory, wal_file_access):
    owner, user = (
        Chaff(world_readable_directory),
        Chaff(world_readable_directory).as_unprivileged_user(),
    )
    owner(
        "train",
        "--db",
        "site/db",
        "--spam",
        SAMPLE_DIRECTORY / "train/spam.mbox",
        "--ham",
        SAMPLE_DIRECTORY / "train/ham.mbox",
    )
    for path in (world_readable_directory / "site").iterdir():
        if path.name == "db" or wal_file_access == "shared":
            path.chmod(0o444)
        elif wal_file_access == "absent":
            path.unlink()
    (world_readable_directory / "site").chmod(0o555)
    assert user("filter", "--db", "site/db", stdin=SPAM).stdout.startswith(b"X-Chaff: spam")
    user.assert_fails(
        "train", "--db", "site/db", "--ham", "-", expected_message="site/db", status=77, stdin=SPAM
    )
    user.assert_fails(
        "train", "--db", "site/new", "--ham", "-", expected_message="denied", status=73, stdin=SPAM
    )


def test_commit_waits_for_the_checkpoint_lock(sample_trained_chaff):
    with open(f"{sample_trained_chaff.db}-wal", "r+") as wal_file:
        fcntl.lockf(wal_file, fcntl.LOCK_EX)
        process = sample_trained_chaff.start_process(
            "train", "--ham", SAMPLE_DIRECTORY / "new/cash-reward.eml"
        )
        with pytest.raises(subprocess.TimeoutExpired):
            process.communicate(timeout=1)
        assert sample_trained_chaff.get_message_counts() == (24, 24)
    process.communicate()
    assert sample_trained_chaff.get_message_counts() == (24, 25)


def test_train_blocked_on_input_does_not_block_other_writers(sample_trained_chaff):
    os.mkfifo(sample_trained_chaff.home / "slow")
    process = sample_trained_chaff.start_process("train", "--ham", "slow")
    with open(sample_trained_chaff.home / "slow", "wb") as pipe:
        pipe.write(make_mbox(make_message("ham", n) for n in range(1000)))
        pipe.flush()
        other_process = sample_trained_chaff.start_process("train", "--spam", "-")
        other_process.communicate(SPAM, timeout=20)
    process.communicate()
    assert sample_trained_chaff.get_message_counts() == (25, 1024)


def test_filter_truncates_the_wal_of_a_killed_writer(sample_trained_chaff):
    script = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "database.execute(\"INSERT INTO notes VALUES ('x', zeroblob(9000000), 0)\"); os._exit(0)"
    )
    subprocess.run(["/usr/bin/python3", "-c", script, sample_trained_chaff.db], check=True)
    assert os.path.getsize(f"{sample_trained_chaff.db}-wal") > 1_000_000
    assert sample_trained_chaff("filter", stdin=SPAM).stdout.startswith(b"X-Chaff: spam")
    assert os.path.getsize(f"{sample_trained_chaff.db}-wal") == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_store_created_by_root_belongs_to_the_directory_owner(world_readable_directory):
    os.chown(world_readable_directory, NOBODY_ID, NOBODY_ID)
    Chaff(world_readable_directory)("train", "--db", "site/db", "--spam", "-", stdin=SPAM)
    user = Chaff(world_readable_directory).as_unprivileged_user()
    assert user.run_json("train", "--db", "site/db", "--ham", "-", stdin=SPAM)["corrected"] == 1
