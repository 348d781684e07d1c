#!/usr/bin/env python3
"""Times chaff against bogofilter, and prints the command-line tables of docs/performance.md."""

import getpass
import random
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from harness import (
    CHAFF,
    RELEASE_BUILD,
    Command,
    LabelledMessage,
    Step,
    Timing,
    Workspace,
    build_large_store,
    format_mbox_entries,
    generate_variants,
    make_bogofilter_command,
    measure_interleaved,
    measure_peak_megabytes,
    print_row,
    print_table_header,
    run_benchmarks,
    run_chaff_json,
    run_steps,
)
from pathological_mail import GENERATORS, repeat_to_size

CORPUS_NAMES = ("spamassassin", "trec06p", "modern", "ccert-zh")
LANGUAGES = {"Turkish": "tr", "French": "fr", "Russian": "ru", "Japanese": "ja", "Korean": "ko"}
Candidate = Callable[[], Iterable[Step]]


def format_duration(seconds: float) -> str:
    if seconds < 0.995e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds:.2f} s" if seconds >= 0.995 else f"{seconds * 1e3:.3g} ms"


def format_speedup(
    chaff_steps: Candidate,
    bogofilter_steps: Candidate,
    time_field: str,
    message_count: int = 1,
    rounds: int = 5,
) -> str:
    chaff_seconds, bogofilter_seconds = (
        getattr(timing, time_field)
        for timing in measure_interleaved(chaff_steps, bogofilter_steps, rounds=rounds)
    )
    speedup = bogofilter_seconds / chaff_seconds
    return f"{speedup:.1f}x ({format_duration(chaff_seconds / message_count)})"


class Comparison:
    """Trains chaff and bogofilter on the first 70% of a corpus, and times them on the remainder."""

    def __init__(self, workspace: Workspace, dataset: Sequence[LabelledMessage]) -> None:
        self.workspace = workspace
        self.train, self.test = dataset[: len(dataset) * 7 // 10], dataset[len(dataset) * 7 // 10 :]
        self.store = workspace.create_empty_directory("both")
        self.db = self.store / "db"
        run_steps(
            workspace.make_chaff_training_steps(self.store, self.train)
            + workspace.make_bogofilter_training_steps(self.store, self.train)
        )
        self.sqlite_store = workspace.create_empty_directory("sqlite")
        run_steps(workspace.make_bogofilter_training_steps(self.sqlite_store, self.train, "sqlite"))
        self.sample = self.test[:: max(1, len(self.test) // 100)][:100]

    def write_path_list(self, dataset: Sequence[LabelledMessage]) -> Path:
        return self.workspace.write_file("names", "".join(f"{entry.path}\n" for entry in dataset))

    def make_scan_candidates(
        self, dataset: Sequence[LabelledMessage], *arguments: str
    ) -> tuple[Candidate, Candidate]:
        return (
            lambda: [
                Step(
                    [
                        CHAFF,
                        "scan",
                        "--db",
                        self.db,
                        "--index",
                        self.workspace.write_index("i", dataset),
                        *arguments,
                    ]
                )
            ],
            lambda: [
                Step(make_bogofilter_command(self.store, "-T", "-b"), self.write_path_list(dataset))
            ],
        )

    def compare_mbox_scan(self, compressor: str = "") -> str:
        mbox_path = self.workspace.write_file(
            "box", b"".join(format_mbox_entries(entry.path.read_bytes() for entry in self.test))
        )
        bogofilter_command = " ".join(map(str, make_bogofilter_command(self.store, "-T", "-M")))
        if compressor:
            compressed = subprocess.run(
                [compressor, "-c", mbox_path], capture_output=True, check=True
            ).stdout
            mbox_path, bogofilter_command = (
                self.workspace.write_file("compressed", compressed),
                f"{compressor} -d | {bogofilter_command}",
            )
        return format_speedup(
            lambda: [Step([CHAFF, "scan", "--db", self.db, mbox_path])],
            lambda: [Step(["sh", "-c", bogofilter_command], mbox_path)],
            "cpu",
            rounds=3,
        )

    def compare_per_message(self, chaff_command: Sequence[str | Path], *flags: str) -> str:
        return format_speedup(
            lambda: [Step([*chaff_command, "--db", self.db], entry.path) for entry in self.sample],
            lambda: [
                Step(make_bogofilter_command(self.store, *flags), entry.path)
                for entry in self.sample
            ],
            "cpu",
            len(self.sample),
            rounds=9,
        )

    def copy_store(self, store: Path) -> Path:
        copy = shutil.copytree(
            store, self.workspace.create_empty_directory("copy"), dirs_exist_ok=True
        )
        subprocess.run(["sync", "-f", copy], check=True)
        return Path(copy)

    def compare_updates(self, dataset: Sequence[LabelledMessage], is_training: bool) -> str:
        """Times one `train` or `forget` per message against bogofilter's SQLite build."""

        def make_chaff_steps() -> list[Step]:
            db = self.copy_store(self.store) / "db"
            return [
                Step(
                    [
                        CHAFF,
                        *(["train", f"--{label}"] if is_training else ["forget"]),
                        "-",
                        "--db",
                        db,
                    ],
                    path,
                )
                for label, path in dataset
            ]

        def make_bogofilter_steps() -> list[Step]:
            copy = self.copy_store(self.sqlite_store)
            flags = {"spam": "-s", "ham": "-n"} if is_training else {"spam": "-S", "ham": "-N"}
            return [
                Step(make_bogofilter_command(copy, flags[label], build="sqlite"), path)
                for label, path in dataset
            ]

        return format_speedup(
            make_chaff_steps, make_bogofilter_steps, "wall", len(dataset), rounds=3
        )

    def measure_operations(self) -> dict[str, str]:
        workspace, sample = self.workspace, self.sample
        chaff_timing, bogofilter_timing, cat_timing = measure_interleaved(
            *self.make_scan_candidates(self.test),
            lambda: [Step(["xargs", "cat"], self.write_path_list(self.test))],
            rounds=7,
        )
        cpu_speedup = bogofilter_timing.cpu / chaff_timing.cpu
        wall_speedup = bogofilter_timing.wall / chaff_timing.wall
        microseconds_per_message = chaff_timing.cpu / len(self.test) * 1e6
        return {
            "`scan` files, CPU": f"{cpu_speedup:.1f}x ({microseconds_per_message:.0f} µs)",
            "`scan` files, wall time on two cores": f"{wall_speedup:.1f}x",
            "`scan` files, CPU relative to `cat`": f"{chaff_timing.cpu / cat_timing.cpu:.1f}",
            "`scan` an mbox, CPU": self.compare_mbox_scan(),
            "`scan` an mbox in gzip, CPU": self.compare_mbox_scan("gzip"),
            "`scan` an mbox in zstd, CPU": self.compare_mbox_scan("zstd"),
            "`scan` ten files, CPU": format_speedup(
                *self.make_scan_candidates(sample[:10]), "cpu", rounds=41
            ),
            "`filter`, CPU": self.compare_per_message([CHAFF, "filter"], "-p", "-e"),
            "`classify`, CPU": self.compare_per_message([CHAFF, "classify"], "-T"),
            "`explain`, CPU": self.compare_per_message([CHAFF, "explain"], "-vvv"),
            "`chaff-bogofilter -p -e`, CPU": self.compare_per_message(
                [RELEASE_BUILD / "chaff-bogofilter", "-p", "-e"], "-p", "-e"
            ),
            "`train` in bulk, wall time": format_speedup(
                lambda: workspace.make_chaff_training_steps(
                    workspace.create_empty_directory("new"), self.train
                ),
                lambda: workspace.make_bogofilter_training_steps(
                    workspace.create_empty_directory("new"), self.train
                ),
                "wall",
            ),
            "`train` a hundred, wall time": format_speedup(
                lambda: workspace.make_chaff_training_steps(self.copy_store(self.store), sample),
                lambda: workspace.make_bogofilter_training_steps(
                    self.copy_store(self.sqlite_store), sample, "sqlite"
                ),
                "wall",
            ),
            "`train` one, wall time": self.compare_updates(sample, is_training=True),
            "`forget` one, wall time": self.compare_updates(self.train[-50:], is_training=False),
            "`refit`": format_duration(run_steps([Step([CHAFF, "refit", "--db", self.db])]).wall),
            "`eval --folds 5`": format_duration(
                run_steps(
                    [Step([CHAFF, "eval", "--index", workspace.write_index("i", self.train)])]
                ).wall
            ),
            "Store size per learned message": self.format_bytes_per_message(),
        }

    def format_bytes_per_message(self) -> str:
        (stats,) = run_chaff_json("stats", "--db", self.db)
        return f"{self.db.stat().st_size / (stats['spam_messages'] + stats['ham_messages']):.0f} B"


def measure_commands(workspace: Workspace) -> None:
    columns = {
        name: Comparison(workspace, dataset).measure_operations()
        for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES)
    }
    print_table_header("Speedup over bogofilter (chaff's time)", *columns)
    for operation in next(iter(columns.values()), {}):
        print_row(operation, *(cells[operation] for cells in columns.values()))


def measure_languages(workspace: Workspace) -> None:
    """Uses glibc's translations as bodies, as the corpora have little mail in these languages."""
    work_directory = workspace.create_empty_directory("translations")
    download = f"apt-get download -qq -o APT::Sandbox::User={getpass.getuser()} libc-l10n"
    subprocess.run(f"{download} && dpkg-deb -x *.deb .", shell=True, cwd=work_directory, check=True)
    dataset = workspace.load_corpus("spamassassin")[:4000]
    print_table_header("Other languages, on one core", "`scan` files, CPU", "`filter`, CPU")
    for name, code in LANGUAGES.items():
        catalogue = (work_directory / f"usr/share/locale/{code}/LC_MESSAGES/libc.mo").read_bytes()
        texts = [text for text in catalogue.split(b"\0") if is_translation(text)]
        rng = random.Random(code)
        translated = []
        for number, (label, path) in enumerate(dataset):
            header = path.read_bytes().partition(b"\n\n")[0]
            header = re.sub(rb"(?im)^content-.*(\n[ \t].*)*\n?", b"", header).rstrip()
            body = b"\n".join(rng.sample(texts, 40))
            message = header + b"\nContent-Type: text/plain; charset=utf-8\n\n" + body
            translated.append(
                LabelledMessage(label, workspace.write_file(f"translations/{number}", message))
            )
        comparison = Comparison(workspace, translated)
        print_row(
            name,
            format_speedup(
                *comparison.make_scan_candidates(comparison.test, "--jobs=1"),
                "cpu",
                len(comparison.test),
                rounds=9,
            ),
            comparison.compare_per_message([CHAFF, "filter"], "-p", "-e"),
        )


def is_translation(text: bytes) -> bool:
    decoded = text.decode(errors="replace")
    return not decoded.isascii() and "\ufffd" not in decoded and len(decoded) > 10


def measure_tables(workspace: Workspace) -> None:
    lines = (
        (workspace.find_corpus("tables") / "SMSSpamCollection")
        .read_bytes()
        .splitlines(keepends=True)
    )
    train, test = lines[:3900], lines[3900:]

    def write_mbox(name: str, rows: Iterable[bytes]) -> Path:
        return workspace.write_file(
            name, b"".join(format_mbox_entries(b"\n" + line.split(b"\t")[1] for line in rows))
        )

    def make_chaff_steps(command: str, rows: Iterable[bytes], store: Path) -> list[Step]:
        return [
            Step(
                [
                    CHAFF,
                    command,
                    "--db",
                    store / "db",
                    "--table",
                    workspace.write_file("t", b"".join(rows)),
                ]
            )
        ]

    def make_bogofilter_steps(store: Path) -> list[Step]:
        return [
            Step(
                make_bogofilter_command(store, flag),
                write_mbox(flag, (line for line in train if line.startswith(label))),
            )
            for flag, label in (("-s", b"spam"), ("-n", b"ham"))
        ]

    print_table_header(
        "SMS rows, which bogofilter gets as an mbox", "`train`, wall time", "`scan`, CPU"
    )
    print_row(
        "",
        format_speedup(
            lambda: make_chaff_steps("train", train, workspace.create_empty_directory("a")),
            lambda: make_bogofilter_steps(workspace.create_empty_directory("b")),
            "wall",
        ),
        format_speedup(
            lambda: make_chaff_steps("scan", test, workspace.work_directory / "a"),
            lambda: [
                Step(
                    make_bogofilter_command(workspace.work_directory / "b", "-T", "-M"),
                    write_mbox("test", test),
                )
            ],
            "cpu",
        ),
    )


def measure_stores(workspace: Workspace) -> None:
    dataset = workspace.load_corpus("trec06p")
    test = workspace.load_corpus("spamassassin")[:2000]
    print_table_header(
        "Messages in the store",
        "`filter`, CPU",
        "Relative to the smallest store",
        "`scan` 2,000, CPU",
        "`train` one, wall time",
        "`refit`",
    )
    smallest_store = workspace.work_directory / "store-1000"
    for size in (1000, 100_000, 500_000):
        with_bogofilter = size <= 100_000  # bogofilter is too slow beyond this.
        store = build_large_store(workspace, dataset, size, with_bogofilter)

        def format_cpu_time(
            chaff_steps: Candidate,
            bogofilter_steps: Candidate,
            message_count: int = 1,
            rounds: int = 5,
        ) -> str:
            if with_bogofilter:
                return format_speedup(chaff_steps, bogofilter_steps, "cpu", message_count, rounds)
            return format_duration(
                measure_interleaved(chaff_steps, rounds=rounds)[0].cpu / message_count
            )

        def make_filter_steps(directory: Path = store) -> list[Step]:
            return [
                Step([CHAFF, "filter", "--db", directory / "db"], entry.path)
                for entry in test[:200]
            ]

        chaff_timing, smallest_timing = measure_interleaved(
            make_filter_steps, lambda: make_filter_steps(smallest_store), rounds=9
        )
        train_command: Command = [
            CHAFF,
            "train",
            "--db",
            store / "db",
            "--max-messages",
            1_000_000,
            "--ham",
            "-",
        ]
        print_row(
            f"{size:,}",
            format_cpu_time(
                make_filter_steps,
                lambda: [
                    Step(make_bogofilter_command(store, "-p", "-e"), entry.path)
                    for entry in test[:200]
                ],
                200,
            ),
            f"{chaff_timing.cpu / smallest_timing.cpu:.2f}",
            format_cpu_time(
                lambda: [
                    Step(
                        [
                            CHAFF,
                            "scan",
                            "--db",
                            store / "db",
                            "--index",
                            workspace.write_index("i", test),
                        ]
                    )
                ],
                lambda: [
                    Step(
                        make_bogofilter_command(store, "-T", "-B", *(entry.path for entry in test))
                    )
                ],
                rounds=3,
            ),
            format_duration(
                run_steps(Step(train_command, entry.path) for entry in test[:20]).wall / 20
            ),
            format_duration(run_steps([Step([CHAFF, "refit", "--db", store / "db"])]).wall),
        )


def run_with_memory_limit(step: Step) -> Timing:
    """Runs `step` with Dovecot's address space limit of 256 MB."""
    return run_steps([Step(["prlimit", f"--as={256 << 20}", *step.command], step.stdin)])


def measure_growth(workspace: Workspace) -> None:
    dataset = workspace.load_corpus("trec06p")
    print_table_header("Growth", "Measured")
    db = workspace.train_store(dataset)
    index_path = workspace.write_index("i", dataset)
    peak_megabytes = measure_peak_megabytes([CHAFF, "scan", "--db", db, "--index", index_path])
    print_row("Peak memory to scan trec06p", f"{peak_megabytes:.0f} MB")
    mbox_paths = [
        workspace.write_file(
            f"box-{message_count}",
            b"".join(format_mbox_entries(generate_variants(dataset[:3000], "spam", message_count))),
        )
        for message_count in (10_000, 100_000)
    ]
    scans: list[Command] = [[CHAFF, "scan", "--db", db, mbox_path] for mbox_path in mbox_paths]
    small, large = measure_interleaved(lambda: [Step(scans[0])], lambda: [Step(scans[1])], rounds=3)
    print_row(
        "`scan` of an mbox of 100,000 relative to one of 10,000",
        f"{large.cpu / small.cpu:.1f}x the CPU; "
        + " and ".join(f"{measure_peak_megabytes(scan):.0f} MB" for scan in scans[::-1]),
    )

    def make_training_steps(mbox_path: Path) -> list[Step]:
        return [
            Step(
                [
                    CHAFF,
                    "train",
                    "--db",
                    workspace.create_empty_directory("new") / "db",
                    "--spam",
                    mbox_path,
                ]
            )
        ]

    small, large = measure_interleaved(
        lambda: make_training_steps(mbox_paths[0]),
        lambda: make_training_steps(mbox_paths[1]),
        rounds=3,
    )
    print_row("`train` of the same", f"{large.wall / small.wall:.1f}x the wall time")

    db = build_large_store(workspace, dataset, 100_000) / "db"
    train_command: Command = [CHAFF, "train", "--db", db, "--ham", "-"]
    timings = [
        run_with_memory_limit(Step(train_command, entry.path)).wall
        for entry in workspace.load_corpus("spamassassin")[:2800]
    ]
    (stats,) = run_chaff_json("stats", "--db", db)
    assert stats["changes_since_refit"] < len(timings)
    print_row(
        "The slowest `train` of one message on a store of 100,000, in 256 MB: one that refits",
        format_duration(max(timings)),
    )


def measure_sync(workspace: Workspace) -> None:
    root, dataset = workspace.create_empty_directory("Maildir"), workspace.load_corpus("trec06p")
    for label, directory in (("ham", root / "cur"), ("spam", root / ".Junk/cur")):
        directory.mkdir(parents=True)
        for number, message in enumerate(generate_variants(dataset, label, 50_000)):
            (directory / f"17{number:08}.M{number}P99.host,S={len(message)}:2,S").write_bytes(
                message
            )
    command = Step([CHAFF, "sync", "--db", workspace.create_empty_directory("new") / "db", root])
    first = run_steps([command])
    unchanged, find_timing = measure_interleaved(
        lambda: [command], lambda: [Step(["find", root])], rounds=9
    )
    print_table_header("`sync` of 100,000 messages", "First run", "Unchanged", "Relative to `find`")
    print_row(
        "",
        format_duration(first.wall),
        format_duration(unchanged.wall),
        f"{unchanged.wall / find_timing.wall:.2f}",
    )


def measure_site(workspace: Workspace) -> None:
    dataset = workspace.load_corpus("trec06p")
    columns = []
    for user_count in (10, 100):
        home, store_directory = workspace.create_empty_directory(
            "home"
        ), workspace.create_empty_directory("site")
        for label, directory in (("ham", "cur"), ("spam", ".Junk/cur")):
            for number, message in enumerate(generate_variants(dataset, label, user_count * 250)):
                maildir = home / f"user{number % user_count}" / directory
                maildir.mkdir(parents=True, exist_ok=True)
                (maildir / f"17{number:08}.M{number}P99.host:2,S").write_bytes(message)
        options: Command = ["--db", store_directory / "db", "--users", store_directory / "users"]
        sync_all: Command = ["sync-all", "--maildirs", home / "%u"]
        operations: dict[str, Command] = {
            "`sync-all`, first run": sync_all,
            "`sync-all`, with nothing new": sync_all,
            "`stats --user`": ["stats", "--user", "user1"],
            "`explain --user`": ["explain", dataset[0].path, "--user", "user1"],
            "`remove-user`": ["remove-user", "user1"],
        }
        columns.append(
            {
                name: run_steps([Step([CHAFF, *arguments, *options])]).wall
                for name, arguments in operations.items()
            }
        )
    print_table_header("Wall time, with 500 messages per user", "10 users", "100 users", "Growth")
    for (name, small), large in zip(columns[0].items(), columns[1].values()):
        print_row(name, format_duration(small), format_duration(large), f"{large / small:.1f}x")


def measure_pathological_mail(workspace: Workspace) -> None:
    db = workspace.train_store(workspace.load_corpus("spamassassin"))

    def measure_filter_seconds(message: bytes) -> float:
        step = Step([CHAFF, "filter", "--db", db], workspace.write_file("pathological", message))
        return min(run_with_memory_limit(step).wall for _ in range(3))

    sizes = (990_000, 9_900_000)
    times = {
        name: [measure_filter_seconds(generate_message(size)) for size in sizes]
        for name, generate_message in GENERATORS.items()
    }
    print_table_header(f"`filter` in 256 MB: the slowest of {len(times)} kinds", "1 MB", "10 MB")
    for name in sorted(times, key=lambda name: -max(times[name]))[:5]:
        print_row(name, *map(format_duration, times[name]))
    attachment = b"Content-Type: a/b\n\n" + repeat_to_size(b"A" * 99 + b"\n", 100_000_000)
    print_row("an attachment of 100 MB", "", format_duration(measure_filter_seconds(attachment)))


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        measure_commands,
        measure_languages,
        measure_tables,
        measure_stores,
        measure_growth,
        measure_sync,
        measure_site,
        measure_pathological_mail,
    )
