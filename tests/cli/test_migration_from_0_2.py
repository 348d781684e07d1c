"""Reading and changing stores written by release 0.2."""

import pytest

from support import HAM, RELEASE_0_2_DATA, SAMPLE_DIRECTORY, SPAM, execute_sql, write_file

# What commit 91dc4bb gives for the files of corpora/sample/new, with store.db.
RELEASED_SCORES = [
    13.146222488832995,
    13.283826464583827,
    14.228926624170263,
    -12.749675793897339,
    -14.137585208149028,
    -12.222768445181057,
]
STORE_NAMES = ["store.db", "store.backup", "user.db", "imap.db", "member.db"]
PRESERVED_KEYS = (
    "spam_messages ham_messages firm correspondents waiting imap_accounts max_messages".split()
)


def install_store(chaff, name):
    return write_file(chaff.db, (RELEASE_0_2_DATA / name).read_bytes())


def read_contents(chaff):
    stats = chaff.run_json("stats")
    records = execute_sql(chaff.db, "SELECT identity, label, time, arrival FROM ledger")
    outbox = execute_sql(chaff.db, "SELECT identity, kind FROM outbox WHERE kind <> 2")
    return [stats[key] for key in PRESERVED_KEYS], set(records), set(outbox)


def test_reading_gives_the_released_scores_and_writes_nothing(chaff):
    install_store(chaff, "store.db")
    assert chaff.scan_scores(SAMPLE_DIRECTORY / "new") == RELEASED_SCORES
    from_correspondent = b"From: friend@example.net\n\n" + SPAM.split(b"\n\n", 1)[1]
    assert chaff.run_json("classify", stdin=from_correspondent)["basis"] == "correspondent"
    chaff("check")
    assert chaff.db.read_bytes() == (RELEASE_0_2_DATA / "store.db").read_bytes()


@pytest.mark.parametrize("name", STORE_NAMES)
def test_the_first_change_preserves_the_whole_store(chaff, name):
    install_store(chaff, name)
    contents = read_contents(chaff)
    chaff("refit")
    chaff("check")
    assert read_contents(chaff) == contents


def test_a_backup_restores(chaff):
    backup = write_file(chaff.home / "backup", (RELEASE_0_2_DATA / "store.backup").read_bytes())
    chaff("restore", backup)
    assert chaff.scan_scores(SAMPLE_DIRECTORY / "new") == RELEASED_SCORES


def test_a_user_store_overrides_the_site_store(chaff):
    install_store(chaff, "store.db")
    write_file(chaff.home / "user.db", (RELEASE_0_2_DATA / "user.db").read_bytes())
    assert chaff.run_json("explain", stdin=SPAM)["verdict"] == "spam"
    assert chaff.run_json("explain", "--user-db", "user.db", stdin=SPAM)["verdict"] == "ham"


def test_the_imap_account_state_is_kept(chaff):
    install_store(chaff, "imap.db")
    chaff("train", "--ham", "-", stdin=HAM)
    (account,) = chaff.run_json("stats")["imap_accounts"]
    assert (account["account"], account["moved_to_junk"]) == ("me@example.org@127.0.0.1:10143", 1)
