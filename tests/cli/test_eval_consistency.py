"""`eval` measures the classifier that users run."""

import random

import pytest

from support import make_message, write_file

REPORT = b"""From: SpamAssassin <spamd@example.org>
Subject: *****SPAM***** offer
X-Spam-Flag: YES
X-Spam-Checker-Version: SpamAssassin 4.0.0
Content-Type: multipart/mixed; boundary="b"

--b
Content-Type: text/plain

%s
--b
Content-Type: message/rfc822; x-spam-type=original

%s
--b--
"""


def make_random_message(generator, label, number):
    """Mixes the classes' words, and sometimes wraps the message in a spam report."""
    text_label = label if generator.random() < 0.7 else generator.choice(["spam", "ham"])
    message = make_message(text_label, number)
    if generator.random() < 0.2:
        wrapper = make_message(generator.choice(["spam", "ham"]), number + 5000)
        return REPORT % (wrapper.split(b"\n\n")[1], message)
    return message


@pytest.mark.parametrize("seed, training_count", enumerate([1, 4, 10, 11, 30, 90, 260]))
def test_eval_scores_as_train_followed_by_classify(chaff, seed, training_count):
    generator = random.Random(seed)
    lines = []
    for number in range(training_count + 25):
        label = ["spam", "ham"][number % 2]
        write_file(chaff.home / f"mail/{number}", make_random_message(generator, label, number))
        lines.append(f"{label} mail/{number}\n")
    write_file(chaff.home / "all", "".join(lines))
    write_file(chaff.home / "first", "".join(lines[:training_count]))
    lists = ["--allow", "spam1@example.org", "--block", "ham2@example.org"]

    metrics = chaff.run_json(
        "eval", "--index", "all", "--train-first", training_count, "--scores", "scores", *lists
    )
    chaff("train", "--index", "first")
    labels, paths = zip(*map(str.split, lines[training_count:]))
    results = [chaff.run_json("classify", path, *lists) for path in paths]

    scores = [float(line.split()[1]) for line in (chaff.home / "scores").open()]
    assert scores == [result["score"] for result in results]
    verdicts = [(label, result["verdict"]) for label, result in zip(labels, results)]
    for label in ("spam", "ham"):
        for verdict in ("spam", "unsure", "ham"):
            assert metrics[f"{label}_judged"][verdict] == verdicts.count((label, verdict))
    assert any(result.get("basis") in ("allowed", "blocked") for result in results)


def test_the_generated_report_is_recognized(chaff):
    original = make_message("spam", 1)
    chaff("train", "--spam", "-", stdin=REPORT % (b"report text", original))
    assert chaff.run_json("forget", "-", stdin=original)["forgotten"] == 1
