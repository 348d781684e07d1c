#!/usr/bin/env python3
"""Times chaffd against rspamd and in a cluster, on loopback, for docs/performance.md."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import (
    LABELS,
    RELEASE_BUILD,
    REPOSITORY_ROOT,
    Workspace,
    build_large_store,
    format_mbox_entries,
    generate_variants,
    print_row,
    print_table_header,
    run_benchmarks,
    run_chaff_json,
)
from pathological_mail import GENERATORS

sys.path.append(str(REPOSITORY_ROOT / "tests/cli"))
from ports import find_free_port  # noqa: E402
from postgres import Postgres  # noqa: E402

PASSWORD = "benchmark"
RSPAMD_CONFIG = """
options {{ pidfile = "{0}/pid"; tempdir = "{0}";
  url_tld = "/usr/share/rspamd/effective_tld_names.dat";
  filters = ""; disable_monitoring = true; dns {{ nameserver = ["127.0.0.1:{1}"]; }} }}
logging {{ type = "file"; filename = "{0}/log"; level = "notice";
  log_format = "qid: <$qid>, len: $len, $action [$scores] [$symbols_scores]"; }}
actions {{ add_header = 6; }}
classifier "bayes" {{ tokenizer {{ name = "osb"; }} backend = "redis"; servers = "127.0.0.1:{1}";
  new_schema = true; min_tokens = 11; min_learns = 20;
  statfile {{ symbol = "BAYES_HAM"; spam = false; }}
  statfile {{ symbol = "BAYES_SPAM"; spam = true; }} }}
worker "normal" {{ bind_socket = "127.0.0.1:{2}"; count = 1; }}
worker "controller" {{ bind_socket = "127.0.0.1:{3}"; secure_ip = "127.0.0.1"; }}
"""


def send_http_request(port: int, path: str, body: bytes | None = None, user: str = "") -> bytes:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        fields = {"Password": PASSWORD} | ({"Deliver-To": user} if user else {})
        client.request("GET" if body is None else "POST", path, body, fields)
        return client.getresponse().read()


def wait_until(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while time.monotonic() - start < 300:
        with contextlib.suppress(ConnectionError):
            if condition():
                return time.monotonic() - start
        time.sleep(0.01)
    raise TimeoutError


@contextlib.contextmanager
def run_process(*command: object, log: Path = Path(os.devnull)) -> Iterator[int]:
    with (
        log.open("ab") as file,
        subprocess.Popen([*map(str, command)], stdout=file, stderr=file) as process,
    ):
        try:
            yield process.pid
        finally:
            process.terminate()


def read_cpu_seconds(pid: int) -> float:
    """Returns the CPU time of process `pid` and its running descendants."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    process_seconds = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return process_seconds + sum(read_cpu_seconds(int(child)) for child in children)


def measure_cpu_per_message(
    pids: Sequence[int], send_message: Callable[[bytes], object], messages: Sequence[bytes]
) -> float:
    before = sum(map(read_cpu_seconds, pids))
    for message in messages:
        send_message(message)
    return (sum(map(read_cpu_seconds, pids)) - before) / len(messages)


class Chaffd:
    def __init__(
        self, stack: contextlib.ExitStack, workspace: Workspace, db: Path, *arguments: str
    ) -> None:
        self.http, self.spamd, self.milter = [find_free_port() for _ in range(3)]
        self.pid = stack.enter_context(
            run_process(
                RELEASE_BUILD / "chaffd",
                "--db",
                db,
                "--password-file",
                workspace.write_file("password", PASSWORD),
                *(
                    f"--{name}=127.0.0.1:{getattr(self, name)}"
                    for name in ("http", "spamd", "milter")
                ),
                "--idle-timeout",
                3600,
                *arguments,
                log=workspace.work_directory / "chaffd.log",
            )
        )
        wait_until(lambda: send_http_request(self.http, "/ping"))

    def get_metric(self, name: str) -> float:
        return float(
            send_http_request(self.http, "/metrics")
            .split(f"\nchaff_{name} ".encode())[1]
            .split()[0]
        )

    def get_resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    def learn_message(self, label: str, message: bytes, user: str = "") -> None:
        assert b"success" in send_http_request(self.http, f"/learn{label}", message, user)

    def get_verdict(self, message: bytes, user: str = "") -> str:
        return str(json.loads(send_http_request(self.http, "/checkv2", message, user))["verdict"])

    def check_via_http(self, message: bytes) -> None:
        assert b"score" in send_http_request(self.http, "/checkv2", message)

    def check_via_spamd(self, message: bytes) -> None:
        with socket.create_connection(("127.0.0.1", self.spamd)) as client:
            client.sendall(
                b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(message), message)
            )
            assert b"Spam: " in client.recv(999)

    def check_via_milter(self, message: bytes, is_buffered: bool = True) -> None:
        """Sends `message` on a new connection, waiting only for the negotiated replies.

        `is_buffered` buffers packets until a reply is due, like Postfix. Otherwise each packet is
        written immediately, like Sendmail.
        """
        header, _, body = message.replace(b"\r\n", b"\n").partition(b"\n\n")
        fields = (
            header.replace(b"\n\t", b" ").replace(b"\n ", b" ").replace(b"\0", b"").split(b"\n")
        )
        with socket.create_connection(("127.0.0.1", self.milter)) as client:
            stream = client.makefile("rwb", buffering=1 << 17)

            def send_packet(packet: bytes, expects_reply: bool = True) -> bytes:
                stream.write(struct.pack("!I", len(packet)) + packet if packet else b"")
                if expects_reply or not is_buffered:
                    stream.flush()
                size = int.from_bytes(stream.read(4), "big") if expects_reply else 0
                return bytes(stream.read(size))

            (protocol_flags,) = struct.unpack(
                "!I", send_packet(b"O" + struct.pack("!III", 6, 0x1FF, 0x1FFFFF))[9:13]
            )
            send_packet(b"M<a@example.org>\0")
            send_packet(b"R<b@example.org>\0", not protocol_flags & 0x8000)
            for name, colon, value in (field.partition(b":") for field in fields):
                if colon:
                    send_packet(b"L%s\0%s\0" % (name, value), not protocol_flags & 0x80)
            for start in range(0, len(body), 65_000):
                send_packet(b"B" + body[start : start + 65_000], not protocol_flags & 0x80000)
            assert send_packet(b"E").startswith(b"i") and send_packet(b"") == b"c"
            send_packet(b"Q", expects_reply=False)
            stream.close()


@contextlib.contextmanager
def run_rspamd() -> Iterator[tuple[list[int], int, int]]:
    """Runs rspamd with only its Bayes classifier, and Redis.

    Yields (process IDs, worker port, controller port).
    """
    redis_port, worker_port, controller_port = [find_free_port() for _ in range(3)]
    user_arguments = ["-u", "nobody", "-g", "nogroup"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        Path(directory, "conf").write_text(
            RSPAMD_CONFIG.format(directory, redis_port, worker_port, controller_port)
        )
        with (
            run_process(
                "redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", ""
            ) as redis_pid,
            run_process(
                "rspamd",
                "-f",
                "-c",
                f"{directory}/conf",
                f"--var=DBDIR={directory}",
                f"--var=RUNDIR={directory}",
                *user_arguments,
            ) as rspamd_pid,
        ):
            wait_until(lambda: send_http_request(controller_port, "/ping"))
            yield [redis_pid, rspamd_pid], worker_port, controller_port


def measure_protocols(workspace: Workspace) -> None:
    """Interleaves the servers. Each classifies every message once and logs it to a file."""
    print_table_header(
        "CPU per message (fraction of rspamd's)", "rspamd and Redis", "HTTP", "spamd", "Milter"
    )
    for name, dataset in workspace.load_available_corpora("spamassassin", "modern"):
        train = dataset[: len(dataset) * 7 // 10][:2000]
        test = [entry.path.read_bytes() for entry in dataset[len(dataset) * 7 // 10 :]]
        with run_rspamd() as (pids, worker_port, controller_port), contextlib.ExitStack() as stack:
            for label, path in train:
                send_http_request(controller_port, f"/learn{label}", path.read_bytes())
            db = workspace.train_store(train)
            first, second, third = (Chaffd(stack, workspace, db) for _ in range(3))
            responses: list[bytes] = []
            candidates: list[tuple[list[int], Callable[[bytes], object]]] = [
                (
                    pids,
                    lambda message: responses.append(
                        send_http_request(worker_port, "/checkv2", message)
                    ),
                ),
                ([first.pid], first.check_via_http),
                ([second.pid], second.check_via_spamd),
                ([third.pid], third.check_via_milter),
            ]
            # The first 100 messages are a warm-up, and are discarded.
            _, *rounds = (
                [
                    measure_cpu_per_message(*candidate, test[start : start + 100])
                    for candidate in candidates
                ]
                for start in range(0, len(test) - 99, 100)
            )
            assert any(b"BAYES_SPAM" in response for response in responses)
        rspamd_seconds, *chaff_seconds = map(statistics.fmean, zip(*rounds))
        print_row(
            name,
            f"{rspamd_seconds * 1e3:.2f} ms",
            *(
                f"{seconds * 1e3:.3f} ms ({seconds / rspamd_seconds:.1%})"
                for seconds in chaff_seconds
            ),
        )


def measure_milter_latency(workspace: Workspace) -> None:
    """The client keeps Nagle's algorithm enabled, which costs 40 ms with a delayed ACK."""
    dataset = workspace.load_corpus("spamassassin")[:1000]
    print_table_header("Milter latency over TCP", "Median", "99th percentile")
    with contextlib.ExitStack() as stack:
        server = Chaffd(stack, workspace, workspace.train_store(dataset))
        for name, is_buffered in (("packets buffered", True), ("packets unbuffered", False)):
            latencies = []
            for entry in dataset:
                start = time.perf_counter()
                server.check_via_milter(entry.path.read_bytes(), is_buffered)
                latencies.append((time.perf_counter() - start) * 1e3)
            latencies.sort()
            print_row(name, f"{latencies[500]:.2f} ms", f"{latencies[990]:.2f} ms")
            assert latencies[900] < 20, f"90th percentile is {latencies[900]:.1f} ms, expected < 20"


def measure_endurance(workspace: Workspace) -> None:
    dataset = workspace.load_corpus("spamassassin")
    requests = [
        b"POST /checkv2 HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(message), message)
        for message in (entry.path.read_bytes() for entry in dataset[:6000])
    ]
    print_table_header(
        "Memory, with 500 slow and 500 half-closed clients", "After 100,000", "500,000", "1,000,000"
    )

    def measure_memory_with_half_closed_clients(server: Chaffd) -> float:
        """Each client sends a request and never reads the response, which exceeds its buffer."""
        request = b"PROCESS SPAMC/1.5\r\n\r\nSubject: long\n\n" + b"text " * 10_000
        with contextlib.ExitStack() as clients:
            for _ in range(500):
                client = clients.enter_context(socket.socket())
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 256)
                client.connect(("127.0.0.1", server.spamd))
                client.sendall(request)
                client.shutdown(socket.SHUT_WR)
            time.sleep(1)
            assert server.get_metric("connections") > 1000
            megabytes = server.get_resident_megabytes()
        return megabytes

    with contextlib.ExitStack() as stack:
        server = Chaffd(stack, workspace, workspace.train_store(dataset), "--max-connections=2000")
        slow_clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.spamd)))
            for _ in range(500)
        ]
        for client in slow_clients:
            client.sendall(b"CHECK SPAMC/1.5\r\n\r\nSubject: slow\n\n")
        sizes = []
        for batch in range(1, 10_001):
            with socket.create_connection(("127.0.0.1", server.http)) as client:
                client.sendall(b"".join(requests[batch % 60 * 100 :][:100]))
                client.shutdown(socket.SHUT_WR)
                assert client.makefile("rb").read().count(b'"verdict"') == 100
            slow_clients[batch % 500].sendall(b"x")
            if batch in (1000, 5000, 10_000):
                sizes.append(f"{measure_memory_with_half_closed_clients(server):.0f} MB")
        for client in slow_clients:
            client.shutdown(socket.SHUT_WR)
        assert all(b"Spam: " in client.recv(999) for client in slow_clients)
    print_row("", *sizes)


def measure_under_load(workspace: Workspace) -> None:
    dataset = workspace.load_corpus("trec06p")
    messages = [entry.path.read_bytes() for entry in workspace.load_corpus("spamassassin")]
    db = workspace.train_store(dataset[:5000])
    mbox_paths = [
        workspace.write_file(
            label, b"".join(format_mbox_entries(generate_variants(dataset, label, 50_000)))
        )
        for label in LABELS
    ]
    slow_message = GENERATORS["styled tags"](9_900_000)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(13) as pool:
        server = Chaffd(stack, workspace, db)
        train = pool.submit(
            run_chaff_json, "train", "--db", db, "--spam", mbox_paths[0], "--ham", mbox_paths[1]
        )

        def measure_latencies_during_train(
            send_message: Callable[[bytes], object], pause_seconds: float
        ) -> list[float]:
            latencies: list[float] = []
            while not train.done():
                start = time.monotonic()
                send_message(messages[len(latencies) % len(messages)])
                latencies.append(time.monotonic() - start)
                time.sleep(pause_seconds)
            return sorted(latencies)

        for _ in range(10):
            pool.submit(
                measure_latencies_during_train, lambda _: server.check_via_spamd(slow_message), 0
            )
        learn_latencies = pool.submit(
            measure_latencies_during_train,
            lambda message: server.learn_message("ham", message),
            0.2,
        )
        check_latencies = measure_latencies_during_train(server.check_via_http, 0.005)
        assert train.result()[0]["new"] == 100_000
    print_table_header("With ten concurrent slow messages and a `train` of 100,000", "Measured")
    print_row(
        "Classification latency, 99th percentile",
        f"{1e3 * check_latencies[len(check_latencies) * 99 // 100]:.0f} ms",
    )
    print_row("Learn request latency, maximum", f"{learn_latencies.result()[-1]:.1f} s")


def measure_idle_node(workspace: Workspace) -> None:
    users = workspace.create_empty_directory("users")
    template_db = workspace.work_directory / "empty"
    run_chaff_json(
        "train", "--db", template_db, "--ham", workspace.load_corpus("spamassassin")[0].path
    )
    for number in range(10_000):
        shutil.copy(template_db, users / f"{number:032x}.db")

    def measure_cpu_utilization(pid: int) -> str:
        # Skip the period in which changed stores are polled again, then span one full comparison.
        time.sleep(10)
        before = read_cpu_seconds(pid)
        time.sleep(60)
        return f"{(read_cpu_seconds(pid) - before) / 60:.2%}"

    print_table_header("CPU utilization of one core, with 10,000 users", "Idle", "In an outage")
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        os.chmod(directory, 0o755)
        postgres = stack.enter_context(Postgres(Path(directory)))
        server = Chaffd(
            stack, workspace, template_db, "--users", str(users), "--cluster", postgres.url
        )
        wait_until(lambda: postgres.execute_sql("SELECT count(*) FROM chaff_owners") == "10001")
        wait_until(lambda: server.get_metric("cluster_lag_seconds") < 0.3)
        idle = measure_cpu_utilization(server.pid)
        postgres.crash_server()
        print_row("", idle, measure_cpu_utilization(server.pid))


def measure_cluster(workspace: Workspace) -> None:
    db = build_large_store(workspace, workspace.load_corpus("trec06p"), 100_000) / "db"
    messages = [entry.path.read_bytes() for entry in workspace.load_corpus("spamassassin")]
    run_chaff_json("backup", "--db", db, workspace.work_directory / "single")
    print_table_header("A cluster with 100,000 messages", "Measured")
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        os.chmod(directory, 0o755)
        postgres = stack.enter_context(Postgres(Path(directory)))
        first = Chaffd(stack, workspace, db, "--cluster", postgres.url)
        upload_seconds = wait_until(
            lambda: postgres.execute_sql("SELECT last_sequence FROM chaff_cluster") != "0"
            and first.get_metric("cluster_lag_seconds") < 0.3
        )
        print_row("Initial upload from one store", f"{upload_seconds:.1f} s")
        start = time.monotonic()
        new_node = Chaffd(
            stack,
            workspace,
            workspace.create_empty_directory("new") / "db",
            "--cluster",
            postgres.url,
        )

        def has_converged() -> bool:
            return first.get_metric("store_ham_messages") == new_node.get_metric(
                "store_ham_messages"
            ) and (
                first.get_metric("store_spam_messages")
                == new_node.get_metric("store_spam_messages")
            )

        wait_until(has_converged)
        print_row("A new server catching up", f"{time.monotonic() - start:.1f} s")
        size = int(postgres.execute_sql("SELECT pg_database_size(current_database())"))
        print_row("Database size per learned message", f"{size / 1e5:.0f} B")
        standalone_server = Chaffd(stack, workspace, workspace.work_directory / "single")
        ratios = [
            measure_cpu_per_message([new_node.pid], new_node.check_via_http, messages)
            / measure_cpu_per_message(
                [standalone_server.pid], standalone_server.check_via_http, messages
            )
            for _ in range(7)
        ]
        print_row(
            "Classification CPU, relative to a standalone server",
            f"{statistics.median(ratios):.2f}",
        )
        delays = [
            wait_until(lambda: send_http_request(first.http, "/learnham", entry))
            + wait_until(has_converged)
            for entry in messages[:30]
        ]
        print_row(
            "Replication latency of a learn request",
            f"{statistics.median(delays):.2f} s, max {max(delays):.2f} s",
        )
        start = time.monotonic()
        for message in messages[30:3030]:
            send_http_request(first.http, "/learnham", message)
        wait_until(has_converged)
        print_row(
            "Sequential learn requests per second, including a refit",
            f"{3000 / (time.monotonic() - start):.0f}",
        )


if __name__ == "__main__":
    sections = (
        measure_protocols,
        measure_milter_latency,
        measure_endurance,
        measure_under_load,
        measure_cluster,
        measure_idle_node,
    )
    run_benchmarks(__doc__, *sections, packages="server-benchmark")
