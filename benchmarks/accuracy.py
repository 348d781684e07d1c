#!/usr/bin/env python3
"""Prints the tables of docs/accuracy.md."""

import bisect
import email
import email.message
import html
import math
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from email.mime.text import MIMEText

from disguises import DISGUISES, disguise_message
from harness import (
    CHAFF,
    LABELS,
    LabelledMessage,
    Step,
    Workspace,
    iterate_text_parts,
    make_bogofilter_command,
    print_row,
    print_table_header,
    run_benchmarks,
    run_chaff_json,
    run_steps,
)

# (true label, score) pairs.
LabelledScores = Sequence[tuple[str, float]]
CORPUS_NAMES = ("spamassassin", "trec06p", "ccert-zh")


def compute_roc_error_percent(labelled_scores: LabelledScores) -> float:
    """Returns (1-ROCA)%, computed independently of chaff so that both filters use one metric."""
    spam, ham = (
        sorted(score for label, score in labelled_scores if label == class_label)
        for class_label in LABELS
    )
    misordered_pairs = sum(
        bisect.bisect_left(spam, score) + bisect.bisect_right(spam, score)
        for score in ham
    )
    return 50 * misordered_pairs / len(spam) / len(ham)


def format_accuracy(labelled_scores: LabelledScores) -> str:
    spam, ham = (
        sorted(score for label, score in labelled_scores if label == class_label)
        for class_label in LABELS
    )
    false_negatives = bisect.bisect_right(spam, ham[-1 - len(ham) // 1000])
    roc_error_percent = compute_roc_error_percent(labelled_scores)
    return f"{roc_error_percent:.4f} / {100 * false_negatives / len(spam):.2f}"


def format_verdict_rate(
    dataset: Sequence[LabelledMessage],
    verdicts: Sequence[str],
    label: str,
    *counted_verdicts: str,
) -> str:
    class_verdicts = [
        verdict
        for entry, verdict in zip(dataset, verdicts, strict=True)
        if entry.label == label
    ]
    match_count = sum(verdict in counted_verdicts for verdict in class_verdicts)
    return f"{100 * match_count / len(class_verdicts):.2f}%"


def evaluate_chaff_online(
    workspace: Workspace, dataset: Sequence[LabelledMessage], *arguments: str | int
) -> LabelledScores:
    scores = workspace.work_directory / "scores"
    run_chaff_json(
        "eval",
        "--online",
        "--index",
        workspace.write_index("all", dataset),
        "--scores",
        scores,
        *arguments,
    )
    return [(label, float(score)) for label, score in map(str.split, scores.open())]


def evaluate_bogofilter_online(
    workspace: Workspace, dataset: Sequence[LabelledMessage]
) -> tuple[LabelledScores, list[str]]:
    store = workspace.create_empty_directory("peer")
    labelled_scores, verdicts = [], []
    for label, path in dataset:
        result = subprocess.run(
            [*map(str, make_bogofilter_command(store, "-TT", "-I", path))],
            capture_output=True,
        )
        labelled_scores.append((label, float(result.stdout or 0.5)))
        verdicts.append({0: "spam", 1: "ham"}.get(result.returncode, "unsure"))
        run_steps(
            [
                Step(
                    make_bogofilter_command(
                        store, "-s" if label == "spam" else "-n", "-I", path
                    )
                )
            ]
        )
    return labelled_scores, verdicts


def measure_online(workspace: Workspace) -> None:
    print_table_header(
        "Corpus",
        "chaff",
        "bogofilter",
        "chaff, last third",
        "bogofilter, last third",
        "False positive rate: chaff, bogofilter",
        "False negative rate: chaff, bogofilter",
    )
    for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES, "russian-tg"):
        chaff_scores = evaluate_chaff_online(workspace, dataset)
        chaff_verdicts = [
            "spam" if score >= math.log(0.9933 / 0.0067) else "other"
            for _, score in chaff_scores
        ]
        bogofilter_scores, bogofilter_verdicts = evaluate_bogofilter_online(
            workspace, dataset
        )
        last_third_start = len(dataset) * 2 // 3
        verdict_lists = (chaff_verdicts, bogofilter_verdicts)
        print_row(
            name,
            format_accuracy(chaff_scores),
            format_accuracy(bogofilter_scores),
            format_accuracy(chaff_scores[last_third_start:]),
            format_accuracy(bogofilter_scores[last_third_start:]),
            ", ".join(
                format_verdict_rate(dataset, verdicts, "ham", "spam")
                for verdicts in verdict_lists
            ),
            ", ".join(
                format_verdict_rate(dataset, verdicts, "spam", "other", "ham", "unsure")
                for verdicts in verdict_lists
            ),
        )


def measure_sms(workspace: Workspace) -> None:
    print_table_header("SMS, after the first 1,674 lines", "Matthews correlation")
    table = workspace.find_corpus("tables") / "SMSSpamCollection"
    for model in ("standard", "textbook"):
        (result,) = run_chaff_json(
            "eval", "--table", table, "--train-first", 1674, "--model", model
        )
        print_row(f"{model} model", f"{result['matthews_correlation']:.3f}")


def measure_calibration(workspace: Workspace) -> None:
    edges = (0.01, 0.1, 0.5, 0.9, 0.99)
    print_table_header(
        "Observed spam fraction, by predicted probability",
        *(f"to {edge}" for edge in (*edges, 1)),
    )
    for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES):
        bins: list[list[bool]] = [[] for _ in range(len(edges) + 1)]
        for label, score in evaluate_chaff_online(workspace, dataset):
            bins[bisect.bisect(edges, 1 / (1 + math.exp(-score)))].append(
                label == "spam"
            )
        print_row(name, *(f"{sum(labels) / len(labels):.4f}" for labels in bins))


def split_train_test(
    dataset: Sequence[LabelledMessage],
) -> tuple[list[LabelledMessage], list[LabelledMessage]]:
    """Splits `dataset` 70/30 at random, so that drift over time does not affect the result."""
    shuffled = random.Random(1).sample(list(dataset), len(dataset))
    return shuffled[: len(dataset) * 7 // 10], shuffled[len(dataset) * 7 // 10 :]


def extract_verdicts(results: Sequence[dict[str, str]]) -> list[str]:
    return [result["verdict"] for result in results]


def add_label_noise(
    dataset: Sequence[LabelledMessage], flip_rate: float, spam_as_ham_rate: float
) -> list[LabelledMessage]:
    rng = random.Random(2)
    opposite_label = dict(zip(LABELS, LABELS[::-1]))
    flip_probability = {"spam": flip_rate + spam_as_ham_rate, "ham": flip_rate}
    return [
        LabelledMessage(
            opposite_label[label] if rng.random() < flip_probability[label] else label,
            path,
        )
        for label, path in dataset
    ]


def classify_with_bogofilter(
    workspace: Workspace,
    train: Sequence[LabelledMessage],
    test: Sequence[LabelledMessage],
) -> list[str]:
    store = workspace.create_empty_directory("peer")
    run_steps(workspace.make_bogofilter_training_steps(store, train))
    result = subprocess.run(
        [*map(str, make_bogofilter_command(store, "-T", "-b"))],
        input="".join(f"{path}\n" for _, path in test).encode(),
        capture_output=True,
    )
    verdict_by_letter = {b"S": "spam", b"H": "ham", b"U": "unsure"}
    return [verdict_by_letter[line.split()[-2]] for line in result.stdout.splitlines()]


def measure_label_noise(workspace: Workspace) -> None:
    noise_levels = {
        "Clean": (0, 0),
        "1% flipped": (0.01, 0),
        "3% flipped": (0.03, 0),
        "A tenth of spam labelled ham": (0, 0.1),
    }
    print_table_header("False negative rate (false positives)", *noise_levels)
    for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES):
        sample = random.Random(1).sample(dataset, min(len(dataset), 12_000))
        train, test = sample[: len(sample) * 6 // 10], sample[len(sample) * 6 // 10 :]
        cells: dict[str, list[str]] = {"chaff": [], "bogofilter": []}
        for noise_rates in noise_levels.values():
            noisy_train = add_label_noise(train, *noise_rates)
            chaff_verdicts = extract_verdicts(
                workspace.classify_messages(workspace.train_store(noisy_train), test)
            )
            for program_cells, verdicts in zip(
                cells.values(),
                (
                    chaff_verdicts,
                    classify_with_bogofilter(workspace, noisy_train, test),
                ),
            ):
                false_positives = sum(
                    entry.label == "ham" and verdict == "spam"
                    for entry, verdict in zip(test, verdicts)
                )
                false_negative_rate = format_verdict_rate(
                    test, verdicts, "spam", "ham", "unsure"
                )
                program_cells.append(f"{false_negative_rate} ({false_positives})")
        for program, program_cells in cells.items():
            print_row(f"{name}, {program}", *program_cells)


def measure_small_stores(workspace: Workspace) -> None:
    sizes = ((10, 10), (50, 50), (25, 500), (500, 25), (1000, 50), (50, 1000))
    print_table_header(
        "False positive rate / true positive rate, after training on",
        *(f"{spam} spam, {ham} ham" for spam, ham in sizes),
    )
    for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES):
        train, test = split_train_test(dataset)
        cells = []
        for size in sizes:
            verdicts = []
            for seed in range(5):
                sample = [
                    entry
                    for label, count in zip(LABELS, size)
                    for entry in random.Random(seed).sample(
                        [entry for entry in train if entry.label == label], count
                    )
                ]
                verdicts += extract_verdicts(
                    workspace.classify_messages(workspace.train_store(sample), test)
                )
            cells.append(
                " / ".join(
                    format_verdict_rate(test * 5, verdicts, class_label, "spam")
                    for class_label in LABELS[::-1]
                )
            )
        print_row(name, *cells)


def rank_ham_words(
    workspace: Workspace, dataset: Sequence[LabelledMessage]
) -> list[str]:
    """Returns body words in descending order of their ham-to-spam document frequency ratio."""
    counts = {label: Counter[str]() for label in LABELS}
    for label, path in dataset[:3000]:
        tokens = run_chaff_json(
            "tokens", "--db", workspace.work_directory / "none", path
        )
        counts[label].update(
            token["text"] for token in tokens if token["kind"] == "body"
        )
    ratios = {
        word: count / (counts["spam"][word] + 1)
        for word, count in counts["ham"].items()
    }
    return sorted(ratios, key=lambda word: -ratios[word])


def pad_text(text: str, padding: str, position: str) -> str:
    middle = padding.find(" ", len(padding) // 2)
    return {
        "in front": f"{padding}\n{text}",
        "behind": f"{text}\n{padding}",
        "around": f"{padding[:middle]}\n{text}\n{padding[middle:]}",
        "hidden": f'<div style="display:none">{padding}</div>{text}',
        # Rendered behind the other content, which chaff does not detect.
        "covered": f'<div style="position:absolute;z-index:-1">{padding}</div>{text}',
    }.get(position, text)


def pad_message(message: email.message.Message, padding: str, position: str) -> bytes:
    for part, text in iterate_text_parts(message):
        subtype = part.get_content_subtype()
        if position in ("hidden", "covered", "plain part") and subtype != "html":
            text, subtype = html.escape(text), "html"
        del part["Content-Transfer-Encoding"], part["Content-Type"]
        if position in ("plain part", "unknown type"):
            original_part = MIMEText(text, subtype, "utf-8")
            padding_part = MIMEText(
                padding, "plain" if position == "plain part" else "x-notes", "utf-8"
            )
            part["Content-Type"] = "multipart/alternative"
            part.set_payload(
                [padding_part, original_part]
                if position == "plain part"
                else [original_part, padding_part]
            )
        else:
            part["Content-Type"] = f"text/{subtype}"
            part.set_payload(pad_text(text, padding, position), "utf-8")
    return message.as_bytes()


def measure_padding(workspace: Workspace) -> None:
    positions = (
        "in front",
        "behind",
        "around",
        "plain part",
        "unknown type",
        "hidden",
        "covered",
    )
    print_table_header("Padded spam classified as ham / as spam", "Words", *positions)
    for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES):
        train, test = split_train_test(dataset)
        store, ranked_words = workspace.train_store(train), rank_ham_words(
            workspace, train
        )
        originals = [entry for entry in test if entry.label == "spam"][:300]

        def format_verdict_rates(spam: Sequence[LabelledMessage]) -> str:
            verdicts = extract_verdicts(workspace.classify_messages(store, spam))
            percentages = (
                100 * verdicts.count(verdict) / len(spam) for verdict in LABELS[::-1]
            )
            return "{:.0f}% / {:.0f}%".format(*percentages)

        def write_padded_copies(
            padding: str, position: str
        ) -> Iterator[LabelledMessage]:
            for number, (_, path) in enumerate(originals):
                copy = pad_message(
                    email.message_from_bytes(path.read_bytes()), padding, position
                )
                yield LabelledMessage(
                    "spam", workspace.write_file(f"padded-{number}", copy)
                )

        print_row(
            name, 0, format_verdict_rates(originals), *[""] * (len(positions) - 1)
        )
        for count in (200, 1000, 5000):
            padding = " ".join(ranked_words[:count])
            print_row(
                "",
                f"{count:,}",
                *(
                    format_verdict_rates(list(write_padded_copies(padding, position)))
                    for position in positions
                ),
            )


def measure_disguises(workspace: Workspace) -> None:
    """Fails if a disguise loses more than 5% of the spam that is caught undisguised."""
    print_table_header("Spam caught, by disguise", *DISGUISES)
    for name, dataset in workspace.load_available_corpora("trec06p"):
        train, test = split_train_test(dataset)
        store = workspace.train_store(train)
        originals = [
            entry.path.read_bytes() for entry in test if entry.label == "spam"
        ][:500]
        caught_counts = {}
        for disguise_name, disguise in DISGUISES.items():
            rng = random.Random(1)
            copies = [
                LabelledMessage(
                    "spam",
                    workspace.write_file(
                        f"disguised-{number}", disguise_message(original, disguise, rng)
                    ),
                )
                for number, original in enumerate(originals)
            ]
            verdicts = extract_verdicts(workspace.classify_messages(store, copies))
            caught_counts[disguise_name] = verdicts.count("spam")
        print_row(
            name, *(f"{count / len(originals):.1%}" for count in caught_counts.values())
        )
        if min(caught_counts.values()) < 0.95 * caught_counts["none"]:
            raise SystemExit(
                f"a disguise is below 95% of the undisguised count: {caught_counts}"
            )


def drop_conflicting_labels(
    dataset: Sequence[LabelledMessage],
) -> list[LabelledMessage]:
    """Drops messages whose body occurs with both labels, as their result depends on order."""
    bodies = {
        path: hash(path.read_bytes().partition(b"\n\n")[2]) for _, path in dataset
    }
    spam, ham = (
        {bodies[path] for label, path in dataset if label == class_label}
        for class_label in LABELS
    )
    return [
        entry
        for entry in dataset
        if bodies[entry.path] not in spam or bodies[entry.path] not in ham
    ]


def measure_training_order(workspace: Workspace) -> None:
    print_table_header(
        "(1-ROCA)% after learning",
        "In bulk",
        "Individually, ham first",
        "Individually, spam first",
        "Same scores after refit",
        "In bulk, classified without the last Received",
    )
    for name, dataset in workspace.load_available_corpora(*CORPUS_NAMES):
        train, test = split_train_test(drop_conflicting_labels(dataset))

        def score_messages(
            messages: Sequence[LabelledMessage] = test,
        ) -> LabelledScores:
            results = workspace.classify_messages(
                workspace.work_directory / "store/db", messages
            )
            return [
                (entry.label, result["score"])
                for entry, result in zip(messages, results)
            ]

        # Messages trained individually get verified labels, so the bulk labels must match.
        workspace.train_store(train, "--firm")
        bulk_scores = score_messages()
        milter_scores = score_messages(
            [
                LabelledMessage(
                    label,
                    workspace.write_file(
                        f"cut-{number}",
                        re.sub(
                            rb"(?m)^Received:.*\n([ \t].*\n)*",
                            b"",
                            path.read_bytes(),
                            count=1,
                        ),
                    ),
                )
                for number, (label, path) in enumerate(test)
            ]
        )
        cells, matches_bulk = [], True
        for spam_first in (False, True):
            store = workspace.create_empty_directory("store") / "db"
            run_steps(
                Step([CHAFF, "train", "--db", store, f"--{label}", "-"], path)
                for label, path in sorted(
                    train, key=lambda entry: entry.label, reverse=spam_first
                )
            )
            cells.append(f"{compute_roc_error_percent(score_messages()):.4f}")
            run_chaff_json("refit", "--db", store)
            matches_bulk = matches_bulk and score_messages() == bulk_scores
        print_row(
            name,
            f"{compute_roc_error_percent(bulk_scores):.4f}",
            *cells,
            "yes" if matches_bulk else "no",
            f"{compute_roc_error_percent(milter_scores):.4f}",
        )


def measure_store_limit(workspace: Workspace) -> None:
    limits = (2000, 5000, 10_000, 20_000, 200_000)
    print_table_header(
        "Online, with --max-messages", *(f"{limit:,}" for limit in limits)
    )
    for name, dataset in workspace.load_available_corpora("trec06p"):
        print_row(
            name,
            *(
                format_accuracy(
                    evaluate_chaff_online(workspace, dataset, "--max-messages", limit)
                )
                for limit in limits
            ),
        )


def measure_exports(workspace: Workspace) -> None:
    print_table_header(
        "Trained on 70%: store, export", "Spam caught", "Ham marked spam", "Size"
    )
    for name, dataset in workspace.load_available_corpora("spamassassin", "trec06p"):
        training_count = len(dataset) * 7 // 10
        test_set = dataset[training_count:]
        store = workspace.train_store(dataset[:training_count])
        export = store.with_name("export")
        run_chaff_json("export", export, "--db", store)
        columns = []
        for path in (store, export):
            results = workspace.classify_messages(path, test_set)
            labels = [
                entry.label
                for entry, result in zip(test_set, results)
                if result["verdict"] == "spam"
            ]
            spam_count = sum(entry.label == "spam" for entry in test_set)
            columns.append(
                (
                    f"{100 * labels.count('spam') / spam_count:.1f}%",
                    str(labels.count("ham")),
                    f"{path.stat().st_size / 1e6:.1f} MB",
                )
            )
        print_row(name, *map(", ".join, zip(*columns)))


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        measure_online,
        measure_label_noise,
        measure_sms,
        measure_calibration,
        measure_small_stores,
        measure_padding,
        measure_disguises,
        measure_training_order,
        measure_store_limit,
        measure_exports,
    )
