#!/usr/bin/env python3
"""Times chaff-imap against Dovecot on loopback, for docs/performance.md. Requires root."""

import contextlib
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import (
    RELEASE_BUILD,
    REPOSITORY_ROOT,
    Command,
    LabelledMessage,
    Step,
    Workspace,
    generate_variants,
    measure_interleaved,
    measure_peak_megabytes,
    print_row,
    print_table_header,
    run_benchmarks,
    run_steps,
)

sys.path.append(str(REPOSITORY_ROOT / "tests/cli"))
from dovecot import PASSWORD, USER, Dovecot, ImapClient  # noqa: E402
from tcp_proxy import TcpProxy  # noqa: E402


@contextlib.contextmanager
def start_account(dataset: Sequence[LabelledMessage], size: int) -> Iterator[Dovecot]:
    """Starts a Dovecot with `size` indexed messages, a tenth of them in Junk."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        server = Dovecot(Path(directory))
        server.populate_folder("INBOX", list(generate_variants(dataset, "ham", size - size // 10)))
        server.populate_folder("Junk", list(generate_variants(dataset, "spam", size // 10)))
        with server:
            with ImapClient(server.port) as user:
                for folder in ("INBOX", "Junk"):
                    user.select(folder)
                    user.uid("FETCH", "1:*", "(RFC822.SIZE INTERNALDATE)")
            yield server


def make_chaff_imap_command(store: Path, port: int, *arguments: str) -> Command:
    login = [f"imap://{USER}@127.0.0.1:{port}", f"--password-command=echo {shlex.quote(PASSWORD)}"]
    return [RELEASE_BUILD / "chaff-imap", *login, "--db", store / "db", *arguments]


def make_mbsync_command(workspace: Workspace, port: int, fsync: str) -> Command:
    lines = [
        f"FSync {fsync}\n",
        f"IMAPStore far\nHost 127.0.0.1\nPort {port}\nSSLType None\nAuthMechs LOGIN",
        f'User {USER}\nPassCmd "cat {workspace.write_file("password", PASSWORD)}"\n',
        f"MaildirStore near\nPath {workspace.create_empty_directory('mirror')}/",
        f"Inbox {workspace.work_directory}/mirror/INBOX\n",
        "Channel all\nFar :far:\nNear :near:\nPatterns *\nCreate Near\nSync Pull\nSyncState *\n",
    ]
    return ["mbsync", "-q", "-c", workspace.write_file("mbsyncrc", "\n".join(lines)), "all"]


def measure_first_run(workspace: Workspace) -> None:
    print_table_header(
        "The first run over 10,000 messages", "chaff-imap", "mbsync", "With `FSync no`"
    )
    for _, dataset in workspace.load_available_corpora("trec06p"):
        with start_account(dataset, 10_000) as server, TcpProxy(server.port, 0.025) as proxy:
            timings = measure_interleaved(
                lambda: [
                    Step(
                        make_chaff_imap_command(
                            workspace.create_empty_directory("store"), proxy.port, "--once"
                        )
                    )
                ],
                lambda: [Step(make_mbsync_command(workspace, proxy.port, "yes"))],
                lambda: [Step(make_mbsync_command(workspace, proxy.port, "no"))],
                rounds=3,
            )
        assert (
            len(list(workspace.work_directory.glob("mirror/*/*/*"))) > 9_900
        )  # mbsync skips malformed
        # messages.
        print_row("with a round trip of 50 ms", *(f"{timing.wall:.1f} s" for timing in timings))


def measure_move_latency(
    server: Dovecot, process: "subprocess.Popen[str]", spam: list[bytes]
) -> str:
    assert process.stdout
    process.stdout.readline()
    latencies = []
    with ImapClient(server.port) as user:
        for message in spam:
            time.sleep(1)
            start = time.perf_counter()
            user.deliver_message(message)
            next(line for line in process.stdout if line.startswith("moved"))
            latencies.append(time.perf_counter() - start)
    return f"{statistics.median(latencies):.2f} s, max {max(latencies):.2f} s"


def measure_daemon(workspace: Workspace) -> None:
    print_table_header(
        "Messages in the account",
        "First run",
        "Peak memory, first run",
        "A sync pass with no new mail, login included",
        "From arrival to Junk",
        "Peak memory, daemon",
    )
    for _, dataset in workspace.load_available_corpora("trec06p"):
        for size in (10_000, 100_000):
            with start_account(dataset, size) as server, TcpProxy(server.port) as proxy:
                store = workspace.create_empty_directory("store")
                command = make_chaff_imap_command(store, proxy.port)
                start = time.perf_counter()
                first_run_megabytes = measure_peak_megabytes([*command, "--once"])
                seconds = time.perf_counter() - start
                proxy.byte_count = 0
                idle_timing = run_steps([Step([*command, "--once"])])
                idle_summary = (
                    f"{proxy.byte_count / 1000:.1f} kB, {idle_timing.cpu * 1000:.0f} ms of CPU"
                )
                new_messages = [
                    LabelledMessage(
                        "spam", workspace.write_file(f"new-{number}", b"Subject: new\n" + message)
                    )
                    for number, message in enumerate(generate_variants(dataset, "spam", 20))
                ]
                verdicts = workspace.classify_messages(store / "db", new_messages)
                spam = [
                    entry.path.read_bytes()
                    for entry, result in zip(new_messages, verdicts)
                    if result["score"] > 8
                ][:10]
                arguments = [*map(str, command)]
                with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
                    move_latency = measure_move_latency(server, process, spam)
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    process.terminate()
            daemon_megabytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
            print_row(
                f"{size:,}",
                f"{seconds:.1f} s",
                f"{first_run_megabytes:.0f} MB",
                idle_summary,
                move_latency,
                f"{daemon_megabytes:.0f} MB",
            )


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_first_run, measure_daemon, packages="imap-benchmark")
