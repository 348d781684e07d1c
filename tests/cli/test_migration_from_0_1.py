"""Reading and migrating stores written by release 0.1."""

import pytest

from support import (
    HAM,
    RELEASE_0_1_DATA,
    SAMPLE_DIRECTORY,
    SPAM,
    create_maildir,
    execute_sql,
    read_sample_messages,
    write_file,
)

EXPECTED_VERDICTS = ["spam"] * 3 + ["ham"] * 3


def read_training_records(path):
    """Ignores the order of features, which the migration changes."""
    columns = "identity, label, time, tokenizer, packed"
    rows = execute_sql(path, f"SELECT {columns} FROM ledger JOIN features USING (id)")
    return {(*row, tuple(sorted(memoryview(packed).cast("I")))) for *row, packed in rows}


def scan_sample_verdicts(chaff):
    return [line["verdict"] for line in chaff.run_json_lines("scan", SAMPLE_DIRECTORY / "new")]


@pytest.fixture
def chaff_0_1(chaff):
    write_file(chaff.db, (RELEASE_0_1_DATA / "store.db").read_bytes())
    return chaff


def test_reading_a_legacy_store_does_not_modify_it(chaff_0_1):
    assert scan_sample_verdicts(chaff_0_1) == EXPECTED_VERDICTS
    assert chaff_0_1.run_json("stats")["format_version"] == 1
    chaff_0_1("check")
    chaff_0_1("backup", "copy")
    chaff_0_1("restore", "copy", "--db", "restored")
    assert chaff_0_1.get_message_counts("--db", "restored") == (24, 23)
    assert chaff_0_1.db.read_bytes() == (RELEASE_0_1_DATA / "store.db").read_bytes()


@pytest.mark.parametrize("name", ["store.db", "user.db", "member.db"])
def test_first_write_migrates_the_whole_store(chaff, name):
    write_file(chaff.db, (RELEASE_0_1_DATA / name).read_bytes())
    before = read_training_records(chaff.db)
    chaff("refit")
    chaff("check")
    stats = chaff.run_json("stats")
    assert (stats["format_version"], stats["firm"]) == (3, 0)
    assert read_training_records(chaff.db) == before


def test_legacy_user_store_affects_scores(chaff_0_1):
    write_file(chaff_0_1.home / "user.db", (RELEASE_0_1_DATA / "user.db").read_bytes())
    for mail, sign in ((SPAM, -1), ((SAMPLE_DIRECTORY / "new/release-notes.eml").read_bytes(), 1)):
        user_score = chaff_0_1.run_json("explain", "--user-db", "user.db", stdin=mail)["score"]
        assert sign * (user_score - chaff_0_1.run_json("classify", stdin=mail)["score"]) > 1


def test_sync_retokenizes_legacy_records_and_keeps_forgotten_and_pending_state(chaff_0_1):
    root = chaff_0_1.home / "Maildir"
    create_maildir(root, read_sample_messages("ham"))
    create_maildir(root / ".Junk", read_sample_messages("spam"))
    write_file(root / "new/waiting", HAM)
    execute_sql(
        chaff_0_1.db,
        "UPDATE notes SET name = ? WHERE name = 'sync /srv/Maildir'",
        f"sync {root}",
    )
    report = chaff_0_1.run_json("sync", root, "--grace-days", 36500)
    assert (report["new"], report["corrected"], report["waiting"]) == (0, 0, 1)
    assert execute_sql(chaff_0_1.db, "SELECT tokenizer, count(*) FROM ledger GROUP BY 1") == [
        (3, 47)
    ]
    chaff_0_1(
        "train", "--db", "new", "--spam", root / ".Junk", "--ham", *sorted(root.glob("cur/*"))[1:]
    )
    assert chaff_0_1.scan_scores(SAMPLE_DIRECTORY / "new") == chaff_0_1.scan_scores(
        "--db", "new", SAMPLE_DIRECTORY / "new"
    )


def test_train_retokenizes_legacy_records(chaff_0_1):
    assert (
        chaff_0_1.run_json("train", "--spam", SAMPLE_DIRECTORY / "train/spam.mbox")["already_known"]
        == 24
    )
    assert execute_sql(chaff_0_1.db, "SELECT DISTINCT tokenizer FROM ledger WHERE label = 1") == [
        (3,)
    ]
    assert scan_sample_verdicts(chaff_0_1) == EXPECTED_VERDICTS
