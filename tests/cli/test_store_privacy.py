"""A store keeps no word order, an export keeps only shared counts, and readers block no writer."""

import fcntl
import os
import struct
import time

import pytest

from docs import get_doc_block, run_shell_script
from server import Server
from support import (
    HAM,
    RELEASE_0_1_DATA,
    RELEASE_0_2_DATA,
    SAMPLE_DIRECTORY,
    SPAM,
    Chaff,
    execute_sql,
    make_message,
    write_file,
)

METADATA_GROUP = 1


def is_sorted(packed):
    run_count, *integers = struct.unpack(f"<{len(packed) // 4}I", packed)
    runs, ids = integers[: 2 * run_count], integers[2 * run_count :]
    for group, size in zip(runs[::2], runs[1::2]):
        group_ids, ids = ids[group == METADATA_GROUP : size], ids[size:]
        if group_ids != sorted(group_ids):
            return False
    return True


def read_feature_rows(path):
    sql = "SELECT packed FROM features UNION ALL SELECT features FROM outbox WHERE kind = 0"
    return [packed for (packed,) in execute_sql(path, sql)]


def test_features_are_stored_in_no_order(sample_trained_chaff):
    rows = read_feature_rows(sample_trained_chaff.db)
    assert len(rows) == 48 and all(map(is_sorted, rows))


@pytest.mark.parametrize("directory", [RELEASE_0_1_DATA, RELEASE_0_2_DATA], ids=["1", "2"])
@pytest.mark.parametrize("name", ["store.db", "member.db"])
def test_a_migration_keeps_the_verdicts_and_no_word_order(chaff, directory, name):
    write_file(chaff.db, (directory / name).read_bytes())
    old_rows = read_feature_rows(chaff.db)
    assert not any(map(is_sorted, old_rows))
    before = chaff.run_json_lines("scan", SAMPLE_DIRECTORY / "new")
    chaff("forget", "-", stdin=make_message("ham", 1))
    after = chaff.run_json_lines("scan", SAMPLE_DIRECTORY / "new")
    assert [result["verdict"] for result in after] == [result["verdict"] for result in before]
    chaff("check")
    contents = b"".join(path.read_bytes() for path in chaff.db.parent.iterdir())
    assert not any(packed[100:124] in contents for packed in old_rows if len(packed) > 124)
    rows = read_feature_rows(chaff.db)
    assert len(rows) == len(old_rows) and all(map(is_sorted, rows))


def test_an_export_has_only_counts_of_shared_features(sample_trained_chaff):
    chaff = sample_trained_chaff
    chaff("train", "--sent", "-", stdin=b"From: me@example.org\nTo: ann@example.net\n\nHello")
    for text in (b"onlyonce sharedword", b"sharedword"):
        chaff("train", "--ham", "-", stdin=b"Subject: note\n\n" + text)
    chaff("export", "shared.db", umask=0o022)
    export = chaff.home / "shared.db"
    assert [path.name for path in chaff.home.glob("shared*")] == ["shared.db"]
    assert export.stat().st_mode & 0o777 == 0o644
    for table in ("ledger", "features", "sketches", "events", "notes", "outbox", "changes"):
        assert execute_sql(export, f"SELECT count(*) FROM {table}") == [(0,)]
    assert chaff.run_json("stats", "--db", export)["correspondents"] == 0
    chaff("check", "--db", export)

    def is_known(word, store):
        lines = chaff("explain", "--db", store, stdin=b"\n" + word).stdout.splitlines()
        return not any(b"never seen" in line for line in lines if line.endswith(word))

    assert [is_known(b"onlyonce", store) for store in (chaff.db, export)] == [True, False]
    assert is_known(b"sharedword", export)
    results = chaff.run_json_lines("scan", "--db", export, SAMPLE_DIRECTORY / "new")
    assert [result["verdict"] for result in results] == ["spam"] * 3 + ["ham"] * 3


def test_an_export_is_read_only_and_replaces_only_an_export(sample_trained_chaff):
    chaff = sample_trained_chaff
    chaff("backup", "backup")
    for _ in range(2):
        chaff("export", "export")
    contents = (chaff.home / "export").read_bytes()
    chaff.assert_fails(
        "train",
        "--db",
        "export",
        "--ham",
        "-",
        stdin=HAM,
        expected_message="is an export",
        status=77,
    )
    chaff.assert_fails("backup", "--db", "export", "backup", expected_message="is an export")
    chaff("restore", "backup")
    chaff.assert_fails("restore", "export", expected_message="is an export")
    chaff.assert_fails("backup", "export", expected_message="is not a backup", status=73)
    chaff.assert_fails("export", "backup", expected_message="is not an export", status=73)
    chaff.assert_fails("export", chaff.db, expected_message="is a store in use", status=73)
    assert (chaff.home / "export").read_bytes() == contents


def test_the_documented_recipe_for_sharing_works(sample_trained_chaff):
    write_file(sample_trained_chaff.home / "message.eml", SPAM)
    script = get_doc_block("export").replace("/var/cache/", "")
    assert "\nspam " in run_shell_script(sample_trained_chaff, script)


def test_a_readers_locks_do_not_block_a_writer(sample_trained_chaff):
    chaff = sample_trained_chaff
    chaff("export", "export")
    with open(f"{chaff.db}-wal", "rb") as log, open(chaff.home / "export", "rb") as export:
        for file in (log, export):
            fcntl.flock(file, fcntl.LOCK_EX)
            fcntl.lockf(file, fcntl.LOCK_SH)
        for arguments in (("train", "--ham", "-"), ("export", "export")):
            process = chaff.start_process(*arguments)
            try:
                process.communicate(HAM, timeout=60)
            finally:
                process.kill()
            assert process.returncode == 0


def make_log_header():
    header = struct.pack(">6I", 0x377F0682, 3007000, 4096, 0, 1234, 5678)
    first = second = 0
    for even, odd in struct.iter_unpack("<2I", header):
        first = (first + even + second) % 2**32
        second = (second + odd + first) % 2**32
    return header + struct.pack(">2I", first, second)


def test_a_read_only_user_classifies_after_a_writer_was_killed_at_its_first_write(
    world_readable_directory,
):
    owner = Chaff(world_readable_directory)
    train = SAMPLE_DIRECTORY / "train"
    owner("train", "--db", "db", "--spam", train / "spam.mbox", "--ham", train / "ham.mbox")
    write_file(world_readable_directory / "db-wal", make_log_header())
    reader = owner.as_unprivileged_user()
    for path in world_readable_directory.glob("db*"):
        os.chmod(path, 0o444)
    start_time = time.monotonic()
    assert reader("filter", "--db", "db", stdin=SPAM).stdout.startswith(b"X-Chaff: spam")
    assert time.monotonic() - start_time < 9, "SQLite retries for 10 seconds"


@pytest.mark.parametrize("directory", [RELEASE_0_1_DATA, RELEASE_0_2_DATA], ids=["1", "2"])
@pytest.mark.parametrize("name", ["store.db", "member.db"])
def test_backup_and_restore_of_an_old_store_keep_no_word_order(chaff, directory, name):
    old_store = write_file(chaff.home / "old.db", (directory / name).read_bytes())
    old_rows = read_feature_rows(old_store)
    expected_scores = chaff.scan_scores("--db", old_store, SAMPLE_DIRECTORY / "new")
    chaff("backup", "--db", old_store, "backup")
    chaff("restore", old_store)
    for path in (chaff.home / "backup", chaff.db):
        contents = path.read_bytes()
        assert not any(packed[100:124] in contents for packed in old_rows if len(packed) > 124)
        assert chaff.scan_scores("--db", path, SAMPLE_DIRECTORY / "new") == expected_scores
        chaff("check", "--db", path)
    chaff("train", "--ham", "-", stdin=HAM)


def test_a_new_export_honors_the_umask_and_a_replacement_keeps_the_mode(sample_trained_chaff):
    for umask in (0o027, 0o022):
        sample_trained_chaff("export", "export", umask=umask)
        assert (sample_trained_chaff.home / "export").stat().st_mode & 0o777 == 0o640


def test_a_store_that_others_can_read_causes_a_warning(sample_trained_chaff):
    chaff = sample_trained_chaff
    chaff("export", "export", umask=0o022)
    for mode in (0o640, 0o644):
        chaff.db.chmod(mode)
        for command in ("check", "stats"):
            assert (b"chmod o=" in chaff(command).stderr) == (mode == 0o644)
            assert chaff(command, "--db", "export").stderr == b""
    with Server(chaff) as server:
        pass
    assert "chaff export" in server.log_path.read_text()


def test_stats_identifies_an_export(sample_trained_chaff):
    sample_trained_chaff("export", "export")
    (advice,) = sample_trained_chaff.run_json("stats", "--db", "export")["advice"]
    assert "is an export" in advice
