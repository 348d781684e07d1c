import contextlib
import importlib
import json
import mailbox
import os
import random
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
import xxhash

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
SAMPLE_DIRECTORY = REPOSITORY_ROOT / "corpora/sample"
DATA_DIRECTORY = REPOSITORY_ROOT / "tests/data"
RELEASE_0_1_DATA = DATA_DIRECTORY / "release-0.1"
RELEASE_0_2_DATA = DATA_DIRECTORY / "release-0.2"
DEBUG_BUILD = Path(os.environ.get("CHAFF_DEBUG_BUILD", REPOSITORY_ROOT / "build/debug"))
RELEASE_BUILD = Path(os.environ.get("CHAFF_RELEASE_BUILD", REPOSITORY_ROOT / "build/release"))
SPAM = (SAMPLE_DIRECTORY / "new/cash-reward.eml").read_bytes()
HAM = (SAMPLE_DIRECTORY / "new/meeting-notes.eml").read_bytes()
NOBODY_ID = 65534


def require_programs(*programs):
    """Skips a test if a program is missing and `scripts/test` cannot install it (no apt-get)."""
    missing_programs = [name for name in programs if not shutil.which(name)]
    should_skip = bool(missing_programs) and not shutil.which("apt-get")
    return pytest.mark.skipif(should_skip, reason=f"needs {' and '.join(missing_programs)}")


def import_scikit_learn(module_name):
    """Imports `module_name`. If it is missing, fails under CI or CHAFF_TEST_SERVERS, else skips."""
    if os.environ.get("CI") or os.environ.get("CHAFF_TEST_SERVERS"):
        return importlib.import_module(module_name)
    return pytest.importorskip(module_name)


class Chaff:
    """Runs the programs of one build with an isolated home directory."""

    def __init__(self, home, build_directory=DEBUG_BUILD):
        home.mkdir(exist_ok=True)
        self.home, self.build_directory = home, build_directory
        self.db = home / ".local/share/chaff/chaff.db"
        self.env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        self.credentials = {}

    def with_release_build(self):
        """Returns a runner for the release build, for tests too slow or large for sanitizers."""
        return Chaff(self.home, RELEASE_BUILD)

    def as_unprivileged_user(self):
        """Returns a runner that is subject to file permissions, even if pytest runs as root."""
        runner = Chaff(self.home, self.home)
        for program in ("chaff", "chaffd"):
            shutil.copy(RELEASE_BUILD / program, self.home)
        if os.geteuid() == 0:
            runner.credentials = {"user": NOBODY_ID, "group": NOBODY_ID, "extra_groups": []}
        return runner

    def start_process(self, *arguments, program="chaff", **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [self.build_directory / program, *map(str, arguments)],
            cwd=self.home,
            **{"env": self.env, **self.credentials, **pipes, **options},
        )

    def __call__(self, *arguments, stdin=b"", status=0, **options):
        process = self.start_process(*arguments, **options)
        stdout, stderr = process.communicate(stdin, timeout=300)
        assert b"Sanitizer" not in (stderr or b""), stderr
        assert b"runtime error" not in (stderr or b""), stderr
        assert status is None or process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def run_json_lines(self, *arguments, **options):
        return [
            json.loads(line) for line in self(*arguments, "--json", **options).stdout.splitlines()
        ]

    def run_json(self, *arguments, **options):
        (result,) = self.run_json_lines(*arguments, **options)
        return result

    def scan_scores(self, *arguments):
        return [line["score"] for line in self.run_json_lines("scan", *arguments)]

    def get_message_counts(self, *arguments):
        stats = self.run_json("stats", *arguments)
        return stats["spam_messages"], stats["ham_messages"]

    def assert_fails(self, *arguments, expected_message, status=65, **options):
        """Asserts that the command exits with `status` and prints a one-line error.

        The line must contain `expected_message`.
        """
        (line,) = self(*arguments, status=status, **options).stderr.decode().splitlines()
        assert expected_message in line, line

    def write_config(self, text):
        write_file(self.home / ".config/chaff/chaff.conf", text)


def write_file(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def compute_row_checksum(*values):
    """Implements the row checksum of docs/store.md."""
    checksum = 0
    for value in values:
        type_code = {int: 1, str: 3, bytes: 4, type(None): 5}[type(value)]
        if isinstance(value, int):
            value = value.to_bytes(8, "little", signed=True)
        checksum = xxhash.xxh3_64_intdigest(value or b"", seed=(checksum + type_code) % 2**64)
    return checksum - 2**64 * (checksum >= 2**63)


def execute_sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.create_function("row_checksum", -1, compute_row_checksum)
        return database.execute(statement, values).fetchall()


def age_records(path, day_count, condition):
    """Moves the time of learning back, and keeps the rows valid."""
    execute_sql(
        path, f"UPDATE ledger SET time = time - {day_count} * 86400000000 WHERE {condition}"
    )
    columns = (
        "id, identity, label, envelope_weight, body_weight, time, tokenizer, standing, arrival"
    )
    execute_sql(path, f"UPDATE ledger SET checksum = row_checksum({columns})")


def make_message(label, number, word_count=60):
    """Returns a deterministic synthetic message whose word distribution depends on `label`."""
    rng = random.Random(f"{label}{number}")
    text = "".join(
        f"{rng.choice([label, 'any', 'any'])}{rng.randrange(300)}x" + " \n"[index % 80 == 79]
        for index in range(word_count)
    ).strip()
    return f"From: {label}{number % 7}@example.org\nSubject: {number}\n\n{text}\n".encode()


def read_sample_messages(label):
    sample_mbox = mailbox.mbox(SAMPLE_DIRECTORY / f"train/{label}.mbox")
    return [sample_mbox.get_bytes(key) for key in sample_mbox.keys()]


def make_mbox(messages):
    return b"".join(
        b"From a@example.org Mon Jan  1 00:00:00 2024\n"
        + re.sub(rb"(?m)^(>*From )", rb">\1", message)
        + b"\n"
        for message in messages
    )


def create_maildir(path, messages=(), flags="S", first_number=0):
    for subdirectory in ("cur", "new", "tmp"):
        (path / subdirectory).mkdir(parents=True, exist_ok=True)
    return [
        write_file(path / f"cur/{number}.{path.name.strip('.')}.host:2,{flags}", message)
        for number, message in enumerate(messages, first_number)
    ]


def split_verdict(output):
    """Returns the value of the X-Chaff field, and `output` with that field removed."""
    field = re.search(rb"(?m)^X-Chaff: (.*?)\r?\n", output)
    return field[1].decode(), output[: field.start()] + output[field.end() :]


def read_corpus_index(index_path):
    return [(label, index_path.parent / path) for label, path in map(str.split, index_path.open())]
