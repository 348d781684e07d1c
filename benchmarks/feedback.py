#!/usr/bin/env python3
"""Prints the tables of docs/accuracy.md on training from user feedback."""

import random
import re

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from email import message_from_bytes
from email.utils import parseaddr
from pathlib import Path
from typing import Any, NamedTuple

from harness import (
    LABELS,
    LabelledMessage,
    Workspace,
    print_row,
    print_table_header,
    run_benchmarks,
    run_chaff_json,
)
from servers import Chaffd

MAX_MESSAGES_PER_WEEK = 500
USER = "user@example.org"


class Mailbox:
    """One user's Maildir, with `chaff filter` at delivery and a rule that moves spam to Junk."""

    def __init__(self, home: Path) -> None:
        self.root, self.store = home / "Maildir", home / "db"
        self.delivered_count = 0
        for folder in ("", ".Junk"):
            for subdirectory in ("cur", "new", "tmp"):
                (self.root / folder / subdirectory).mkdir(parents=True)
            (self.root / folder / "dovecot-keywords").write_text("0 Junk\n1 NonJunk\n")

    def write_message(self, message: bytes, folder: str) -> Path:
        self.delivered_count += 1
        path = self.root / folder / f"{self.delivered_count}.host"
        path.write_bytes(message)
        return path

    def deliver_message(self, path: Path, result: dict[str, Any]) -> Path:
        """Tags and files the message as `chaff filter` and its recipe would, given its `result`."""
        basis = f"; basis={result['basis']}" if "basis" in result else ""
        message = re.sub(rb"\AFrom .*\n", b"", path.read_bytes())
        return self.write_message(
            f"X-Chaff: {result['verdict']}{basis}\n".encode() + message,
            ".Junk/new" if result["verdict"] == "spam" else "new",
        )

    def move_message(self, path: Path, folder: str, flags: str) -> Path:
        return path.rename(self.root / folder / f"cur/{path.name.split(':')[0]}:2,{flags}")

    def run_sync(self, *arguments: str | int) -> None:
        run_chaff_json("sync", "--db", self.store, self.root, *arguments)


class UserProfile(NamedTuple):
    """How one simulated user, and the other software in the account, treat mail."""

    description: str
    spam_report_rate: float = 1
    has_client_filter: bool = False
    has_provider_filter: bool = False

    def get_keyword(self, label: str, path: Path) -> str:
        """The client's filter passes all ham and a third of the spam."""
        is_detected = label == "spam" and random.Random(path.name).random() > 1 / 3
        return "" if not self.has_client_filter else "a" if is_detected else "b"

    def is_junked_by_provider(self, label: str, path: Path) -> bool:
        """The provider junks the mail of 80% of spam senders and of 2% of ham senders."""
        if not self.has_provider_filter:
            return False
        sender = parseaddr(str(message_from_bytes(path.read_bytes())["From"]))[1].lower()
        return random.Random(sender).random() < (0.8 if label == "spam" else 0.02)


USERS = (
    UserProfile("moves all false negatives to Junk"),
    UserProfile("opens all false negatives, moves half and deletes half", spam_report_rate=0.5),
    UserProfile("has a client that sets a keyword on every message", has_client_filter=True),
    UserProfile("has a provider that junks 80% of spam and 2% of ham", has_provider_filter=True),
)


def simulate_week(
    workspace: Workspace,
    mailbox: Mailbox,
    profile: UserProfile,
    week: Sequence[LabelledMessage],
    counts: Counter[str],
) -> None:
    """Adds the number of messages of each label that chaff marked as spam to `counts`."""
    deliveries = []
    for (label, source), result in zip(week, workspace.classify_messages(mailbox.store, week)):
        is_spam = result["verdict"] == "spam"
        if is_junked := profile.is_junked_by_provider(label, source):
            path = mailbox.write_message(source.read_bytes(), ".Junk/new")
        else:
            path = mailbox.deliver_message(source, result)
        # Ham that the provider junks is its error. Spam is counted whoever junks it first.
        counts[label] += is_spam and not (is_junked and label == "ham")
        if keyword := profile.get_keyword(label, source):
            path = mailbox.move_message(path, ".Junk" if is_spam else "", keyword)
        if not is_junked:  # The user never notices the provider's errors.
            deliveries.append((label, path, is_spam, keyword))
    mailbox.run_sync()
    false_negatives = []
    for label, path, is_spam, keyword in deliveries:
        if label == "spam" and not is_spam:
            is_opened = profile.spam_report_rate < 1
            false_negatives.append(
                (mailbox.move_message(path, "", "S") if is_opened else path, keyword)
            )
        elif label == "ham":
            mailbox.move_message(path, "", "S" + keyword)
    # A periodic sync runs while the opened spam is still in the inbox.
    mailbox.run_sync()
    for path, keyword in false_negatives:
        if random.Random(path.name).random() < profile.spam_report_rate:
            mailbox.move_message(path, ".Junk", "S" + keyword)
        else:
            path.unlink()
    mailbox.run_sync()
    # The grace period expires, and Junk is emptied.
    mailbox.run_sync("--grace-days", 0)
    for path in list(mailbox.root.glob(".Junk/*/*")):
        path.unlink()


def simulate_user(
    workspace: Workspace, dataset: Sequence[LabelledMessage], profile: UserProfile
) -> list[str]:
    mailbox = Mailbox(workspace.create_empty_directory("user"))
    week_size = min(MAX_MESSAGES_PER_WEEK, len(dataset) // 10)
    for label, path in dataset[:week_size]:
        is_junk = label == "spam" or profile.is_junked_by_provider(label, path)
        flags = "S" + profile.get_keyword(label, path)
        delivered_path = mailbox.write_message(path.read_bytes(), "new")
        mailbox.move_message(delivered_path, ".Junk" if is_junk else "", flags)
    mailbox.run_sync()
    counts = Counter[str]()
    for start in range(week_size, len(dataset), week_size):
        simulate_week(workspace, mailbox, profile, dataset[start : start + week_size], counts)
    class_sizes = Counter(label for label, _ in dataset[week_size:])
    return [
        f"{100 * counts[label] / class_sizes[label]:.2f}% ({counts[label]})" for label in LABELS
    ]


def measure_user_feedback(workspace: Workspace) -> None:
    for name, dataset in workspace.load_available_corpora("modern-mailbox", "trec06p"):
        print_table_header(f"Week by week on {name}, a user who", "Spam caught", "Ham marked spam")
        for profile in USERS:
            print_row(profile.description, *simulate_user(workspace, dataset, profile))


def make_near_duplicate(message: bytes, rng: random.Random) -> bytes:
    """Returns a near-duplicate of `message`.

    It has a new Message-ID, a number in the subject, an extra line, and 5% of its words changed.
    """
    header, separator, body = re.split(rb"(\r?\n\r?\n|\Z)", message, maxsplit=1)
    token = rng.randbytes(6).hex().encode()
    header = re.sub(rb"(?mi)^(Message-ID:\s*<)[^@>]*", rb"\g<1>" + token, header)
    header = re.sub(rb"(?mi)^(Subject:[^\r\n]*)", rb"\1 %d" % rng.randrange(9999), header)
    body = re.sub(
        rb"(?<= )[a-z]{3,}(?= )",
        lambda match: match[0][::-1] if rng.random() < 0.05 else match[0],
        body,
    )
    return header + separator + body + b"\nYour reference is " + token + b"\n"


@contextmanager
def start_multiuser_server(
    workspace: Workspace, dataset: Sequence[LabelledMessage]
) -> Iterator[Chaffd]:
    with ExitStack() as stack:
        yield Chaffd(
            stack,
            workspace,
            workspace.train_store(dataset),
            "--users",
            str(workspace.create_empty_directory("users")),
        )


def measure_verified_labels(workspace: Workspace) -> None:
    print_table_header(
        "Verdict matches the verified label, of 100",
        "The message",
        "After a refit",
        "A near-duplicate",
    )
    for _, dataset in workspace.load_available_corpora("trec06p"):
        rng = random.Random(1)
        with start_multiuser_server(workspace, dataset) as server:
            for store_kind in ("a user's", "the site's"):
                for label, original_label in zip(LABELS, LABELS[::-1]):
                    learned, counts = [], [0, 0, 0]
                    for entry in rng.sample(
                        [entry for entry in dataset if entry.label == original_label], 100
                    ):
                        message = entry.path.read_bytes()
                        user = f"{entry.path.name}@example.org" if store_kind == "a user's" else ""
                        server.learn_message(label, message, user)
                        counts[0] += server.get_verdict(message, user) == label
                        copy = make_near_duplicate(message, rng)
                        counts[2] += server.get_verdict(copy, user) == label
                        learned.append((message, user))
                    run_chaff_json("refit", "--db", workspace.work_directory / "store/db")
                    counts[1] = sum(server.get_verdict(*entry) == label for entry in learned)
                    print_row(
                        f"{original_label} relabelled as {label}, in {store_kind} store", *counts
                    )


def select_notifications(dataset: Sequence[LabelledMessage]) -> list[LabelledMessage]:
    """Returns the ham that has no mailing list field: shop and carrier notifications."""
    list_field_pattern = re.compile(rb"(?mi)^(List-Id|X-Mailing-List):")
    return [
        entry
        for entry in dataset
        if entry.label == "ham" and not list_field_pattern.search(entry.path.read_bytes())
    ]


def format_spam_count(workspace: Workspace, store: Path, dataset: Sequence[LabelledMessage]) -> str:
    count = sum(
        result["verdict"] == "spam" for result in workspace.classify_messages(store, dataset)
    )
    return f"{count} of {len(dataset)}"


def measure_rare_ham(workspace: Workspace) -> None:
    print_table_header("Real shop and parcel notifications", "Marked spam")
    for (_, modern), (_, spamassassin) in zip(
        workspace.load_available_corpora("modern"), workspace.load_available_corpora("spamassassin")
    ):
        notifications = random.Random(1).sample(
            select_notifications(modern), len(select_notifications(modern))
        )
        training_set = [
            entry
            for entry in modern + spamassassin
            if entry.label == "spam"
            or (entry not in notifications and b"text/html" not in entry.path.read_bytes())
        ]
        store = workspace.train_store(training_set)
        case = f"none among {len(training_set):,} messages, whose only HTML is spam"
        print_row(case, format_spam_count(workspace, store, notifications))
        store = workspace.train_store(training_set + notifications[:20])
        print_row("20 among them: those", format_spam_count(workspace, store, notifications[:20]))
        print_row(
            "20 among them: the others", format_spam_count(workspace, store, notifications[20:])
        )
        with start_multiuser_server(workspace, spamassassin) as server:
            for entry in [entry for entry in modern if entry.label == "spam"][:10]:
                server.learn_message("spam", entry.path.read_bytes(), USER)
            verdicts = [
                server.get_verdict(entry.path.read_bytes(), USER) for entry in notifications
            ]
        case = "for a user who has trained ten spam and no ham"
        print_row(case, f"{verdicts.count('spam')} of {len(notifications)}")


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_user_feedback, measure_verified_labels, measure_rare_ham)
