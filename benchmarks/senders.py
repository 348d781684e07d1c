#!/usr/bin/env python3
"""Prints the tables of docs/senders.md."""

import email.parser

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness import (
    LabelledMessage,
    Workspace,
    format_mbox_entries,
    print_row,
    print_table_header,
    run_benchmarks,
    run_chaff_json,
)

USER = b"From: user@owner.invalid\n"
CORRESPONDENT = b"ann@example.com"
BASES = ("impersonation", "shared", "correspondent")
BATCH_COUNT = 300


def read_from_field(path: Path) -> bytes:
    header = email.parser.BytesHeaderParser().parsebytes(path.read_bytes())
    value = next((value for name, value in header.raw_items() if name.lower() == "from"), "")
    return value.encode("ascii", "surrogateescape")


def write_to_senders(workspace: Workspace, store: Path, senders: Sequence[bytes]) -> None:
    sent = format_mbox_entries(USER + b"To: " + sender + b"\n\n" for sender in senders)
    run_chaff_json("train", "--db", store, "--sent", workspace.write_file("sent", b"".join(sent)))


def measure_cost(workspace: Workspace) -> None:
    """Learns in small batches, after which the user writes to each new sender of ham."""
    print_table_header("Ham that a rule makes unsure", "Ham", *BASES, "Share", "Made spam")
    for name, dataset in workspace.load_available_corpora("trec06p", "modern", "modern-mailbox"):
        store = workspace.create_empty_directory("store") / "db"
        senders: set[bytes] = set()
        counts: Counter[str] = Counter()
        batch_size = max(1, len(dataset) // BATCH_COUNT)
        for start in range(0, len(dataset), batch_size):
            batch = dataset[start : start + batch_size]
            ham = [entry for entry in batch if entry.label == "ham"]
            for result in workspace.classify_messages(store, ham) if store.exists() and ham else []:
                if result["verdict"] == "unsure":
                    counts[result.get("basis", "score")] += 1
                counts["spam"] += result["verdict"] == "spam" and "basis" in result
            run_chaff_json("train", "--db", store, "--index", workspace.write_index("new", batch))
            if new_senders := {read_from_field(entry.path) for entry in ham} - senders:
                write_to_senders(workspace, store, sorted(new_senders))
                senders |= new_senders
        ham_count = sum(entry.label == "ham" for entry in dataset)
        basis_counts = [counts[basis] for basis in BASES]
        share = f"{100 * sum(basis_counts) / ham_count:.2f}%"
        print_row(name, ham_count, *basis_counts, share, counts["spam"])


def forge_sender(message: bytes) -> bytes:
    message = re.sub(rb"(?im)^from:.*(\n[ \t].*)*", b"From: " + CORRESPONDENT, message, count=1)
    return re.sub(rb"header\.from=[^\s;]*", b"header.from=example.com", message)


def measure_forgeries(workspace: Workspace) -> None:
    """Gives real phishing a correspondent's address, in From and in the server's report."""
    dataset = workspace.load_corpus("modern")
    store = workspace.train_store(dataset[::2])
    write_to_senders(workspace, store, [CORRESPONDENT])
    phishing: list[LabelledMessage] = [entry for entry in dataset[1::2] if entry.label == "spam"]
    forged = (forge_sender(entry.path.read_bytes()) for entry in phishing)
    results = [
        run_chaff_json("explain", "--db", store, workspace.write_file("forged", message))[0]
        for message in forged
    ]
    print_table_header(
        "Authentication", "Messages", "spam", "unsure", "ham by protection", "ham by score"
    )
    for state in ("failed", "unknown", "passed"):
        counts = Counter(
            "protected" if result["verdict"] == "ham" and "basis" in result else result["verdict"]
            for result in results
            if result["authentication"] == state
        )
        print_row(
            state, counts.total(), *(counts[key] for key in ("spam", "unsure", "protected", "ham"))
        )


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_cost, measure_forgeries)
