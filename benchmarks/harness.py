"""Shared benchmark code: corpus loading, timing, command lines and Markdown tables."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from email.message import Message
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
RELEASE_BUILD = REPOSITORY_ROOT / "build/release"
CHAFF = RELEASE_BUILD / "chaff"
LABELS = ("spam", "ham")

Command = Sequence[str | Path | int]


class LabelledMessage(NamedTuple):
    label: str
    path: Path


class Timing(NamedTuple):
    """Wall time and CPU time, in seconds."""

    wall: float
    cpu: float


class Step(NamedTuple):
    command: Command
    stdin: Path = Path(os.devnull)


class Workspace:
    """A corpora directory, and a temporary directory on the same file system as the build."""

    def __init__(self, corpora_directory: Path, work_directory: Path) -> None:
        self.corpora_directory, self.work_directory = corpora_directory, work_directory

    def find_corpus(self, name: str) -> Path:
        """Returns the corpus directory, extracting its archive if necessary.

        Raises FileNotFoundError if the corpus is absent.
        """
        for directory in (self.corpora_directory / name, self.work_directory / name):
            if directory.is_dir():
                return directory
        archive = (self.corpora_directory / f"{name}.tar.xz").resolve(strict=True)
        subprocess.run(["tar", "-C", self.work_directory, "-xf", archive], check=True)
        return self.work_directory / name

    def load_corpus(self, name: str) -> list[LabelledMessage]:
        directory = self.find_corpus(name)
        lines = (directory / "index").read_text().splitlines()
        return [LabelledMessage(label, directory / path) for label, path in map(str.split, lines)]

    def load_available_corpora(self, *names: str) -> Iterator[tuple[str, list[LabelledMessage]]]:
        for name in names:
            try:
                dataset = self.load_corpus(name)
            except FileNotFoundError:
                print(f"skipped: the {name} corpus is absent", file=sys.stderr)
            else:
                yield name, dataset

    def create_empty_directory(self, name: str) -> Path:
        """Creates `name` in the work directory, deleting any previous contents."""
        shutil.rmtree(self.work_directory / name, ignore_errors=True)
        (self.work_directory / name).mkdir()
        return self.work_directory / name

    def write_file(self, name: str, contents: str | bytes) -> Path:
        path = self.work_directory / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def write_index(self, name: str, dataset: Iterable[LabelledMessage]) -> Path:
        return self.write_file(name, "".join(f"{label} {path}\n" for label, path in dataset))

    def make_chaff_training_steps(
        self, store: Path, dataset: Sequence[LabelledMessage]
    ) -> list[Step]:
        return [
            Step(
                [
                    CHAFF,
                    "train",
                    "--db",
                    store / "db",
                    "--index",
                    self.write_index("train", dataset),
                ]
            )
        ]

    def make_bogofilter_training_steps(
        self, store: Path, dataset: Sequence[LabelledMessage], build: str = "bdb"
    ) -> list[Step]:
        return [
            Step(
                make_bogofilter_command(store, flag, "-b", build=build),
                self.write_file(
                    label, "".join(f"{entry.path}\n" for entry in dataset if entry.label == label)
                ),
            )
            for label, flag in zip(LABELS, ("-s", "-n"))
            if any(entry.label == label for entry in dataset)
        ]

    def train_store(self, dataset: Sequence[LabelledMessage], *arguments: str) -> Path:
        """Trains a new store on `dataset`, and returns its path."""
        store = self.create_empty_directory("store")
        run_steps(
            Step([*command, *arguments])
            for command, _ in self.make_chaff_training_steps(store, dataset)
        )
        return store / "db"

    def classify_messages(
        self, store: Path, dataset: Sequence[LabelledMessage]
    ) -> list[dict[str, Any]]:
        return run_chaff_json("scan", "--db", store, "--index", self.write_index("test", dataset))


def make_bogofilter_command(store: Path, *arguments: str | Path, build: str = "bdb") -> Command:
    return [f"bogofilter-{build}", "-C", "-d", store, *arguments]


def run_chaff_json(*arguments: str | Path | int) -> list[dict[str, Any]]:
    command = [str(argument) for argument in (CHAFF, *arguments, "--json")]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def run_steps(steps: Iterable[Step]) -> Timing:
    """Runs `steps` sequentially, and returns their total time."""
    wall = cpu = 0.0
    environment = dict(os.environb)
    for command, stdin in steps:
        arguments = [shutil.which(str(command[0])) or str(command[0]), *map(str, command[1:])]
        file_actions = [
            (os.POSIX_SPAWN_OPEN, descriptor, str(path), mode, 0)
            for descriptor, path, mode in (
                (0, stdin, os.O_RDONLY),
                (1, os.devnull, os.O_WRONLY),
                (2, os.devnull, os.O_WRONLY),
            )
        ]
        start = time.perf_counter()
        _, status, usage = os.wait4(
            os.posix_spawn(arguments[0], arguments, environment, file_actions=file_actions), 0
        )
        wall += time.perf_counter() - start
        cpu += usage.ru_utime + usage.ru_stime
        # bogofilter reports verdicts as exit statuses 0 to 2.
        if os.waitstatus_to_exitcode(status) not in (0, 1, 2):
            raise RuntimeError(f"failed with status {status}: {' '.join(arguments)} < {stdin}")
    return Timing(wall, cpu)


def measure_interleaved(*candidates: Callable[[], Iterable[Step]], rounds: int = 5) -> list[Timing]:
    """Returns each candidate's median timing. Interleaving exposes all to the same system load."""
    results = [[run_steps(list(candidate())) for candidate in candidates] for _ in range(rounds)]
    return [
        Timing(median(timing.wall for timing in timings), median(timing.cpu for timing in timings))
        for timings in zip(*results)
    ]


def measure_peak_megabytes(command: Command) -> float:
    result = subprocess.run(
        ["time", "-f", "%M", *map(str, command)],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return int(result.stderr.split()[-1]) * 1024 / 1e6


def iterate_text_parts(message: Message) -> Iterator[tuple[Message, str]]:
    """Yields each text part with its decoded text. The caller may modify the part."""
    for part in list(message.walk()):
        payload = part.get_payload(decode=True)
        if part.get_content_maintype() != "text" or not isinstance(payload, bytes):
            continue
        try:
            text = payload.decode(part.get_content_charset("utf-8"), "replace")
        except LookupError:
            text = payload.decode("utf-8", "replace")
        yield part, text


def format_mbox_entries(messages: Iterable[bytes]) -> Iterator[bytes]:
    for message in messages:
        text = re.sub(rb"(?m)^(>*From )", rb">\1", re.sub(rb"\AFrom .*\n", b"", message))
        yield b"From a@example.org Mon Jan  1 00:00:00 2024\n" + text + b"\n\n"


def generate_variants(
    dataset: Sequence[LabelledMessage], label: str, count: int
) -> Iterator[bytes]:
    """Yields `count` distinct messages by cycling through `dataset` with random subjects."""
    rng = random.Random(label)
    originals = [
        re.sub(rb"\AFrom .*\n", b"", entry.path.read_bytes())
        for entry in dataset
        if entry.label == label
    ]
    for number in range(count):
        subject = rng.randbytes(40).hex(" ", 4).encode()
        yield b"Subject: " + subject + b"\n" + originals[number % len(originals)]


def build_large_store(
    workspace: Workspace,
    dataset: Sequence[LabelledMessage],
    size: int,
    with_bogofilter: bool = False,
) -> Path:
    """Returns a directory with a store "db" of `size` messages.

    If `with_bogofilter` is set, it also has a bogofilter word list trained on the same messages.
    """
    directory = workspace.create_empty_directory(f"store-{size}")
    for label in LABELS:
        commands: list[Command] = [
            [
                CHAFF,
                "train",
                "--db",
                directory / "db",
                "--max-messages",
                1_000_000,
                f"--{label}",
                "/dev/stdin",
            ]
        ]
        commands += [
            make_bogofilter_command(directory, "-s" if label == "spam" else "-n")
        ] * with_bogofilter
        trainers = [
            subprocess.Popen(
                [*map(str, command)],
                stdin=subprocess.PIPE,
                bufsize=1 << 20,
                stdout=subprocess.DEVNULL,
            )
            for command in commands
        ]
        for message in format_mbox_entries(generate_variants(dataset, label, size // 2)):
            for trainer in trainers:
                assert trainer.stdin
                trainer.stdin.write(message)
        for trainer in trainers:
            trainer.communicate()
            assert trainer.returncode == 0
    return directory


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_table_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def run_benchmarks(
    description: str | None, *sections: Callable[[Workspace], None], packages: str = "benchmark"
) -> None:
    sections_by_name = {section.__name__.removeprefix("measure_"): section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="a directory of corpora or their archives")
    parser.add_argument(
        "section", nargs="*", help=f"any of {', '.join(sections_by_name)} (default: all)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.section) - sections_by_name.keys():
        parser.error(f"unknown section: {unknown.pop()}")
    subprocess.run(
        [REPOSITORY_ROOT / "scripts/install-packages", packages], check=True, stdout=sys.stderr
    )
    subprocess.run([REPOSITORY_ROOT / "scripts/build"], check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory(dir=REPOSITORY_ROOT / "build") as work_directory:
        os.environ["XDG_CONFIG_HOME"] = work_directory
        for name in arguments.section or sections_by_name:
            sections_by_name[name](Workspace(arguments.corpora.resolve(), Path(work_directory)))
