import pytest
from pytest import approx

from support import HAM, SAMPLE_DIRECTORY, SPAM, import_scikit_learn, make_message, write_file


@pytest.fixture
def index_path(chaff):
    """An index of messages short enough that some are misclassified, with HTML in their names."""
    lines = []
    for number in range(400):
        label = "spam" if number % 3 == 0 else "ham"
        text = make_message(label, number, word_count=9).split(b"\n\n")[1]
        lines.append(f"{label} {write_file(chaff.home / f'mail/<b>{number}', text)}\n")
    return write_file(chaff.home / "index", "".join(lines))


def read_scores(path):
    return [(label == "spam", float(score)) for label, score in map(str.split, path.open())]


def test_metrics_match_scikit_learn(chaff, index_path):
    metrics = import_scikit_learn("sklearn.metrics")
    result = chaff.run_json("eval", "--index", index_path, "--folds", 4, "--scores", "scores")
    labels, scores = zip(*read_scores(chaff.home / "scores"))
    expected_error = 100 * (1 - metrics.roc_auc_score(labels, scores))
    assert result["one_minus_roca_percent"] == approx(expected_error)
    assert 0 < result["interval"][0] < expected_error < result["interval"][1]
    assert result["matthews_correlation"] == approx(
        metrics.matthews_corrcoef(labels, [score > 0 for score in scores])
    )
    false_positive_rates, true_positive_rates, _ = metrics.roc_curve(
        labels, scores, drop_intermediate=False
    )
    for percent, false_negative_percent in result["spam_missed_percent"].items():
        assert false_negative_percent == approx(
            100 * (1 - true_positive_rates[false_positive_rates <= float(percent) / 100].max())
        )
    assert not chaff.db.exists()


def test_split_scores_match_train_and_scan(chaff, index_path):
    chaff("eval", "--index", index_path, "--train-first", 300, "--scores", "scores")
    lines = index_path.read_text().splitlines(keepends=True)
    chaff("train", "--index", write_file(chaff.home / "first", "".join(lines[:300])))
    scores = chaff.scan_scores("--index", write_file(chaff.home / "rest", "".join(lines[300:])))
    assert scores == [score for _, score in read_scores(chaff.home / "scores")]


def test_online_scores_match_classify_and_train(chaff, index_path):
    chaff("eval", "--index", index_path, "--online", "--scores", "scores")
    release_chaff = chaff.with_release_build()
    expected = read_scores(chaff.home / "scores")
    for number, line in enumerate(index_path.read_text().splitlines()[:150]):
        label, path = line.split(" ", 1)
        result = (
            release_chaff.run_json("classify", path)
            if number > 0
            else {"verdict": "unsure", "score": 0}
        )
        assert result["score"] == approx(expected[number][1])
        is_misclassified = (result["verdict"] == "spam") != (label == "spam")
        # Labels in a batch of more than 10 messages are unverified.
        release_chaff("train", f"--{label}", *[path] * (1 if is_misclassified else 11))


def test_html_report_is_self_contained_and_escapes_names(chaff, index_path):
    chaff("eval", "--index", index_path, "--report", "report.html")
    page = (chaff.home / "report.html").read_text()
    assert page.count("<svg") == 3 and "&#60;b&#62;" in page
    assert "<b>" not in page and "http" not in page and "<script" not in page


def test_eval_rejects_a_single_class(chaff):
    chaff.assert_fails(
        "eval", "--ham", SAMPLE_DIRECTORY / "train/ham.mbox", expected_message="no spam"
    )


def test_contributions_sum_to_score_and_output_fits_terminal(sample_trained_chaff):
    result = sample_trained_chaff.run_json("explain", stdin=SPAM)
    assert result["score"] == sample_trained_chaff.run_json("classify", stdin=SPAM)["score"]
    assert sum(group["share"] for group in result["groups"]) == approx(result["score"])
    assert sum(feature["share"] for feature in result["features"]) == approx(result["score"])
    lines = sample_trained_chaff("explain", stdin=SPAM).stdout.decode().splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert sample_trained_chaff("explain", "--all", stdin=SPAM).stdout.count(b"\n") > len(
        result["features"]
    )


def test_hidden_text_never_lowers_the_score(sample_trained_chaff):
    for label, mail in (("ham", HAM), ("spam", SPAM)):
        hidden = b"Content-Type: text/html\n\n<p hidden>" + mail
        sample_trained_chaff("train", f"--{label}", "-", stdin=hidden)
    mail = b"Content-Type: text/html\n\n<p>Claim your prize</p>"
    padded = mail + b"<div style='display:none'><i>" + HAM + b"</i></div>"
    assert b"hidden\tmeeting\n" in sample_trained_chaff("tokens", stdin=padded).stdout
    scores = [
        sample_trained_chaff.run_json("classify", stdin=message)["score"]
        for message in (mail, padded)
    ]
    assert scores[1] >= scores[0]
