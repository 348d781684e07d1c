"""The human-readable output of explain, stats, eval and --help."""

import os
import re
import time

from pytest import approx

from support import SAMPLE_DIRECTORY, SPAM, create_maildir, make_mbox, make_message, write_file

MALICIOUS_HEADER = (
    b"From: =?utf-8?q?=1B[2J=E2=80=AE<b>?= <a@example.org>\nSubject: <script>" + b"x" * 300
)


def fits_terminal_width(output):
    lines = output.decode().splitlines()
    return max(map(len, lines)) <= 80 and all(line.isprintable() for line in lines)


def test_explain_starts_with_sender_subject_and_verdict(sample_trained_chaff):
    text = sample_trained_chaff("explain", stdin=SPAM).stdout.decode()
    assert re.match(r"From: .*@.*\nSubject: .+\nVerdict: spam;.*\n\nIts text reads like spam", text)
    assert "records" not in text
    assert fits_terminal_width(
        sample_trained_chaff("explain", stdin=MALICIOUS_HEADER + b"\n\n" + SPAM).stdout
    )


def test_explain_reports_a_differing_recorded_verdict(sample_trained_chaff):
    result = sample_trained_chaff.run_json("explain", stdin=b"X-Chaff: unsure; score=1\n" + SPAM)
    assert result["recorded_verdict"] == "unsure" and "learned more" in result["reasons"][-1]
    forged = b"Received: from x ([203.0.113.5]) by mx; 1 Jan 2026\nX-Chaff: ham\n" + SPAM
    assert (
        "the sender or another server"
        in sample_trained_chaff.run_json("explain", stdin=forged)["reasons"][-1]
    )


def test_explain_columns_are_separated(synthetic_trained_chaff):
    mail = make_message("spam", 1)
    features = synthetic_trained_chaff.run_json("explain", stdin=mail)["features"]
    text = synthetic_trained_chaff("explain", "--all", stdin=mail).stdout.decode()
    rows = [line.split() for line in text.split("  feature\n")[1].splitlines()]
    assert len(rows) == len(features)
    assert sum(any(feature["counts"].values()) for feature in features) > 50
    for row, feature in zip(rows, features):
        counts, likelihoods = feature["counts"], feature["likelihoods"]
        if any(counts.values()):
            values = [float(cell) for cell in row[:5]]
            assert values[0] == approx(feature["share"], abs=0.01)
            assert values[1:3] == approx([counts["spam"], counts["ham"]], abs=0.001)
            assert values[3:] == approx([likelihoods["spam"], likelihoods["ham"]], rel=0.01)
            name_cells = row[5:]
        else:
            assert row[:3] == ["0", "never", "seen"]
            name_cells = row[3:]
        prefix = f"{feature['occurrences']}x " if feature["occurrences"] > 1 else ""
        assert " ".join(name_cells) == f"{prefix}{feature['kind']} {feature['text']}"


def test_stats_counts_outcomes_from_feedback(synthetic_trained_chaff):
    root = synthetic_trained_chaff.home / "Maildir"
    junk = create_maildir(
        root / ".Junk", [b"X-Chaff: spam\n" + make_message("spam", n) for n in range(5)]
    )
    for path, days in zip(junk, (20, 50)):
        os.utime(path, (time.time() - days * 86400,) * 2)
    false_negatives = create_maildir(
        root, [b"X-Chaff: unsure\n" + make_message("spam", n) for n in (8, 9)]
    )
    synthetic_trained_chaff("sync", root)
    junk[4].rename(root / "cur/false-positive:2,S")
    false_negatives[0].rename(root / ".Junk/cur/false-negative:2,S")
    for _ in range(2):
        synthetic_trained_chaff("sync", root, "--reread")
        stats = synthetic_trained_chaff.run_json("stats")
        assert [stats[name] for name in ("caught", "missed", "rescued", "waiting")] == [3, 1, 1, 3]
        assert stats["last_7_days"] == {"caught": 2, "missed": 1, "rescued": 1}
    assert re.search(rb"spam caught +2 +3\n", synthetic_trained_chaff("stats").stdout)
    assert fits_terminal_width(
        synthetic_trained_chaff(
            "stats", "--db", synthetic_trained_chaff.db.relative_to(synthetic_trained_chaff.home)
        ).stdout
    )


def test_eval_prints_counts_and_errors_and_suggests_no_cutoff_with_little_ham(chaff):
    mislabeled = MALICIOUS_HEADER + b"\n\n" + make_message("spam", 999, 200).split(b"\n\n")[1]
    write_file(chaff.home / "spam", make_mbox(make_message("spam", n) for n in range(83)))
    write_file(
        chaff.home / "ham", make_mbox([mislabeled, *(make_message("ham", n) for n in range(2100))])
    )
    arguments = ["eval", "--spam", "spam", "--ham", "ham", "--spam-cutoff", 0.9]
    output = chaff(*arguments, "--report", "page").stdout
    assert output.startswith(b"caught 83 of 83 spam, lost 1 of 2101 ham\n")
    assert fits_terminal_width(output)
    assert b"<a@example.org>" in output and b"<script>xxx" in output and b"-cutoff" not in output
    page = (chaff.home / "page").read_text()
    assert "<h1>chaff caught 83 of 83" in page and "&#60;script" in page and "<script" not in page


def test_dry_run_summarizes_by_folder(chaff):
    create_maildir(chaff.home / "Maildir", [make_message("ham", n) for n in range(30)])
    create_maildir(
        chaff.home / "Maildir/.Junk", [b"X-Chaff: spam\n" + SPAM, make_message("spam", 1)]
    )
    lines = chaff("sync", "--dry-run", "Maildir").stdout.decode().splitlines()
    assert [line.split() for line in lines[1:-1]] == [
        ["ham", "30", "30", "0", "0", "INBOX"],
        ["spam", "2", "1", "0", "1", "Junk"],
    ]
    assert chaff("sync", "--dry-run", "-v", "Maildir").stdout.count(b"/cur/") == 32


def test_help_example_of_each_command_runs(sample_trained_chaff):
    create_maildir(
        sample_trained_chaff.home / "Maildir", [make_message("ham", n) for n in range(9)]
    )
    for folder in (".Junk", ".Sent"):
        create_maildir(
            sample_trained_chaff.home / "Maildir" / folder,
            [make_message(folder, n) for n in range(9)],
        )
    write_file(
        sample_trained_chaff.home / "message.eml",
        (SAMPLE_DIRECTORY / "new/cheap-pills.eml").read_bytes(),
    )
    for command in re.findall(r"(?m)^  (\w+) ", sample_trained_chaff("--help").stdout.decode()):
        text = sample_trained_chaff(command, "--help").stdout
        assert fits_terminal_width(text) and b"-column" not in text.split(b"Options for tables:")[0]
        example = re.search(f"Example:\n  chaff ({command}[^<\n]*)", text.decode())[1]
        sample_trained_chaff(*example.replace("~", ".").replace("/var/lib", ".local/share").split())


def test_scan_summary_counts_each_verdict(sample_trained_chaff):
    summary = sample_trained_chaff("scan", SAMPLE_DIRECTORY / "new").stderr
    assert summary.endswith(b" 3 spam, 0 unsure, 3 ham\n")


def test_mistyped_command_gets_a_suggestion(chaff):
    for typo, suggestion in (("trian", "train"), ("stat", "stats"), ("expalin", "explain")):
        chaff.assert_fails(typo, expected_message=f'did you mean "{suggestion}"', status=64)
    chaff.assert_fails("zebra", expected_message="see", status=64)
