import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from postgres import Postgres
from server import Server
from support import SAMPLE_DIRECTORY, Chaff, make_mbox, make_message, write_file


@pytest.fixture
def chaff(tmp_path):
    """A runner for the sanitizer build, with no store."""
    return Chaff(tmp_path)


@pytest.fixture
def sample_trained_chaff(chaff):
    chaff(
        "train",
        "--spam",
        SAMPLE_DIRECTORY / "train/spam.mbox",
        "--ham",
        SAMPLE_DIRECTORY / "train/ham.mbox",
    )
    return chaff


@pytest.fixture
def synthetic_trained_chaff(chaff):
    """A runner whose store is trained on 300 synthetic spam and 300 synthetic ham messages."""
    for label in ("spam", "ham"):
        write_file(chaff.home / label, make_mbox(make_message(label, n) for n in range(1000, 1300)))
    chaff("train", "--spam", "spam", "--ham", "ham")
    return chaff


@pytest.fixture
def find_corpus():
    def find_corpus_directory(name):
        directory = Path(os.environ.get("CHAFF_CORPORA", "/nonexistent")) / name
        if not directory.is_dir():
            pytest.skip(f"the {name} corpus is absent")
        return directory

    return find_corpus_directory


@pytest.fixture
def world_readable_directory():
    """A temporary directory that other users can access, unlike `tmp_path`."""
    directory = Path(tempfile.mkdtemp(prefix="chaff-"))
    directory.chmod(0o755)
    yield directory
    for subdirectory, _, _ in os.walk(directory):
        os.chmod(subdirectory, 0o700)
    shutil.rmtree(directory)


@pytest.fixture
def other_file_system_directory(tmp_path):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        yield Path(directory)


@pytest.fixture
def postgres(world_readable_directory):
    with Postgres(world_readable_directory) as running_postgres:
        yield running_postgres


@pytest.fixture
def start_node(tmp_path, postgres):
    """Returns a function that starts a cluster node whose home directory is `name`."""
    with contextlib.ExitStack() as stack:

        def start_server(name, url=postgres.url):
            server = Server(Chaff(tmp_path / name), "--cluster", url, "--users", "users")
            return stack.enter_context(server.enable_learning())

        yield start_server
