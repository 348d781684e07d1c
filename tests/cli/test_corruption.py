"""A corrupt store never yields a wrong verdict and is never reported as valid."""

import random
import shutil
from pathlib import Path

import pytest

from support import (
    HAM,
    RELEASE_0_2_DATA,
    SAMPLE_DIRECTORY,
    SPAM,
    create_maildir,
    make_message,
    execute_sql,
    write_file,
)

PAGE_BYTES = 4096


def list_used_bits(contents, page):
    """Returns the bit offsets of the header, cell pointers and cells of a single-page table."""
    start = (page - 1) * PAGE_BYTES
    cell_count, first_cell = (
        int.from_bytes(contents[start + offset :][:2], "big") for offset in (3, 5)
    )
    used_offsets = [
        *range(start, start + 8 + 2 * cell_count),
        *range(start + first_cell, start + PAGE_BYTES),
    ]
    return [byte * 8 + bit for byte in used_offsets for bit in range(8)]


def test_no_flipped_bit_changes_a_verdict(sample_trained_chaff):
    chaff = sample_trained_chaff.with_release_build()
    chaff("train", "--ham", "-", stdin=SPAM)
    probes = [path.read_bytes() for path in sorted((SAMPLE_DIRECTORY / "new").iterdir())[1:5]]
    pages = execute_sql(
        chaff.db, "SELECT rootpage FROM sqlite_schema WHERE name IN ('state', 'totals')"
    )
    contents = chaff.db.read_bytes()
    bits = [bit for (page,) in pages for bit in list_used_bits(contents, page)]
    bits += random.Random(1).sample(range(len(contents) * 8), 1000)

    def get_verdict_fields(store):
        outputs = [chaff("filter", "--db", store, stdin=mail).stdout for mail in probes]
        return [mail.split(b"\n")[0] for mail in outputs]

    expected_fields, detected_count = get_verdict_fields(chaff.db), 0
    for bit in bits:
        shutil.rmtree(chaff.home / "flipped", ignore_errors=True)
        flipped = bytearray(contents)
        flipped[bit // 8] ^= 1 << bit % 8
        for expected, actual in zip(
            expected_fields,
            get_verdict_fields(write_file(chaff.home / "flipped/db", bytes(flipped))),
        ):
            is_detected = actual.startswith(b"X-Chaff: unsure") and b"reason=" in actual
            assert actual == expected or is_detected, bit
            detected_count += is_detected
    assert detected_count > 1000


TABLES = """state totals counts changes ledger features outbox notes sketches sketch_keys contacts
events""".split()


def list_payload_bits(contents, page):
    """Returns the bit offsets of the cells in the first leaf page below `page`."""
    start = (page - 1) * PAGE_BYTES
    if contents[start] in (2, 5):  # An interior page.
        first_cell = start + int.from_bytes(contents[start + 12 :][:2], "big")
        return list_payload_bits(contents, int.from_bytes(contents[first_cell:][:4], "big"))
    return list_used_bits(contents, page)


@pytest.fixture
def chaff_with_all_tables(chaff):
    """A cluster member with a row in every table, and a backup."""
    chaff = chaff.with_release_build()
    write_file(chaff.db, (RELEASE_0_2_DATA / "member.db").read_bytes())
    create_maildir(chaff.home / "Maildir", [make_message("ham", n) for n in range(200)])
    chaff("sync", "Maildir", "--grace-days", 0)
    chaff("forget", "-", stdin=make_message("ham", 0))
    chaff("train", "--ham", "-", stdin=SPAM)
    chaff("backup", "backup")
    return chaff


@pytest.mark.parametrize("table", TABLES)
def test_a_flipped_bit_is_never_made_permanent_in_silence(chaff_with_all_tables, table):
    chaff = chaff_with_all_tables
    contents, backup = chaff.db.read_bytes(), (chaff.home / "backup").read_bytes()
    assert execute_sql(chaff.db, f"SELECT count(*) FROM {table}") != [(0,)]
    ((page,),) = execute_sql(chaff.db, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)

    def run_maintenance(store_contents):
        """Returns everything that was reported, and the final results of the sample mail."""
        shutil.rmtree(chaff.home / "copy", ignore_errors=True)
        store = write_file(chaff.home / "copy/db", store_contents)
        backup_path = write_file(Path(f"{store}.backup"), backup)
        commands = (("train", "--ham", "-"), ("refit",), ("backup", backup_path))
        reports = [
            chaff(*command, "--db", store, stdin=HAM, status=None).stderr for command in commands
        ]
        chaff("check", "--db", backup_path)
        return (
            b"".join(reports),
            chaff("scan", "--json", "--db", store, SAMPLE_DIRECTORY / "new", status=None).stdout,
        )

    report, expected_results = run_maintenance(contents)
    assert report == b""
    for bit in random.Random(table).sample(list_payload_bits(contents, page), 12):
        flipped = bytearray(contents)
        flipped[bit // 8] ^= 1 << bit % 8
        report, results = run_maintenance(bytes(flipped))
        assert results == expected_results or b"corrupt" in report, bit


@pytest.mark.parametrize(
    "table, assignment",
    [
        ("ledger", "label = 1 - label"),
        ("features", "packed = zeroblob(4)"),
        ("outbox", "time = 0"),
        ("events", "time = 0"),
        ("notes", "value = x'00'"),
    ],
)
def test_check_names_a_corrupt_row_and_refit_leaves_it_out(
    chaff_with_all_tables, table, assignment
):
    chaff = chaff_with_all_tables
    backup, message_count = (chaff.home / "backup").read_bytes(), sum(chaff.get_message_counts())
    execute_sql(
        chaff.db,
        f"UPDATE {table} SET {assignment} WHERE checksum = (SELECT min(checksum) FROM {table})",
    )
    chaff.assert_fails("check", expected_message=f"checksum mismatch in {table} row ")
    chaff.assert_fails("backup", "backup", expected_message=f"{table} row ")
    assert (chaff.home / "backup").read_bytes() == backup
    assert f"left out corrupt rows ({table} row ".encode() in chaff("refit").stderr
    chaff("check")
    assert sum(chaff.get_message_counts()) == message_count - (table in ("ledger", "features"))


def test_an_automatic_refit_leaves_out_a_corrupt_record(sample_trained_chaff):
    execute_sql(sample_trained_chaff.db, "UPDATE ledger SET label = 1 - label WHERE id = 3")
    assert b"(ledger row 3)" in sample_trained_chaff("train", "--ham", "-", stdin=HAM).stderr
    assert sample_trained_chaff.get_message_counts() == (23, 25)


@pytest.mark.parametrize(
    "corrupting_sql", ["UPDATE ledger SET time = 0", "PRAGMA user_version = 1"]
)
def test_refit_changes_nothing_in_a_store_that_is_mostly_unreadable(
    sample_trained_chaff, corrupting_sql
):
    execute_sql(sample_trained_chaff.db, corrupting_sql)
    sample_trained_chaff.assert_fails("refit", expected_message="the store is corrupt")
    assert execute_sql(sample_trained_chaff.db, "SELECT count(*) FROM ledger") == [(48,)]


@pytest.mark.parametrize(
    "corrupting_sql",
    [
        "UPDATE totals SET ham = ham + (1 << 40)",
        "UPDATE counts SET entries = zeroblob(length(entries))",
        "DELETE FROM sketches",
    ],
)
def test_stats_fails_on_a_corrupt_store(sample_trained_chaff, corrupting_sql):
    sample_trained_chaff("train", "--ham", "-", stdin=SPAM)
    execute_sql(sample_trained_chaff.db, corrupting_sql)
    sample_trained_chaff.assert_fails("stats", expected_message="the store is corrupt")
    assert b"reason=" in sample_trained_chaff("filter", stdin=SPAM).stdout
    sample_trained_chaff("refit")
    assert sample_trained_chaff.run_json("classify", stdin=SPAM)["verdict"] == "ham"
