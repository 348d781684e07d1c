import math
from collections import Counter

from pytest import approx

from support import DATA_DIRECTORY, import_scikit_learn, write_file


def train_and_explain(chaff, table, label_column, positive_label, smoothing, query):
    """Trains on `table`, and returns the `explain` result for a row with the values in `query`."""
    column_arguments = [argument for column in query for argument in ("--category-column", column)]
    chaff(
        "train",
        "--model",
        "textbook",
        "--smoothing",
        smoothing,
        "--table",
        table,
        "--label-column",
        label_column,
        "--spam-label",
        positive_label,
        *column_arguments
    )
    write_file(chaff.home / "query", ",".join(query) + "\n" + ",".join(query.values()) + "\n")
    result = chaff.run_json("explain", "--table", "query", *column_arguments)
    result["by_value"] = {feature["text"]: feature["likelihoods"] for feature in result["features"]}
    result["text"] = chaff("explain", "--table", "query", *column_arguments).stdout.decode()
    return result


def explain_stolen_car(chaff, smoothing):
    return train_and_explain(
        chaff,
        DATA_DIRECTORY / "textbook/cars.csv",
        "Stolen",
        "Yes",
        smoothing,
        {"Color": "Red", "Type": "SUV", "Origin": "Domestic"},
    )


def write_table_from_counts(chaff, **rows):
    """Writes a table with columns x and y. The argument a_1=3 adds three rows "a,1"."""
    lines = "".join((name.replace("_", ",") + "\n") * count for name, count in rows.items())
    return write_file(chaff.home / "table", "x,y\n" + lines)


def test_stolen_cars_by_maximum_likelihood(chaff):
    result = explain_stolen_car(chaff, 0)
    assert result["by_value"] == {
        "red": approx({"spam": 3 / 5, "ham": 2 / 5}),
        "suv": approx({"spam": 1 / 5, "ham": 3 / 5}),
        "domestic": approx({"spam": 2 / 5, "ham": 3 / 5}),
    }
    assert result["likelihood"] == approx({"spam": 0.048, "ham": 0.144})
    assert result["probability"] == approx(1 / 4)
    for term in ("prior", "0.048", "joint", "evidence", "posterior"):
        assert term in result["text"]


def test_stolen_cars_by_m_estimate(chaff):
    assert explain_stolen_car(chaff, 3)["probability"] == approx(5 / 14)


def test_binary_features(chaff):
    result = train_and_explain(
        chaff, DATA_DIRECTORY / "textbook/binary.csv", "y", "1", 0, {"x1": "0", "x2": "0"}
    )
    assert result["joint"] == approx({"spam": 0.025, "ham": 2 / 15})
    assert result["probability"] == approx(3 / 19)


def test_medical_diagnosis_example(chaff):
    table = write_table_from_counts(chaff, pos_ill=98, neg_ill=2, pos_well=372, neg_well=12028)
    result = train_and_explain(chaff, table, "y", "ill", 0, {"x": "pos"})
    assert result["evidence"] == approx(0.0376)
    assert result["probability"] == approx(0.2085, abs=5e-5)


def test_m_estimates(chaff):
    table = write_table_from_counts(chaff, a_1=22, b_1=28, a_0=1, b_0=2)
    likelihoods = train_and_explain(chaff, table, "y", "1", 10, {"x": "a"})["by_value"]["a"]
    assert likelihoods == approx({"spam": 0.45, "ham": 0.4615}, abs=5e-5)


def test_m_estimate_with_no_examples(chaff):
    table = write_table_from_counts(chaff, a_1=1, b_1=1)
    assert train_and_explain(chaff, table, "y", "1", 10, {"x": "a"})["by_value"]["a"][
        "ham"
    ] == approx(0.5)


def test_zero_likelihoods_give_a_defined_probability(chaff):
    write_file(chaff.home / "t", "spam,only\nham,never\nham,never\n")
    chaff("train", "--model", "textbook", "--smoothing", 0, "--table", "t")
    probabilities = [
        chaff.run_json("classify", stdin=text)["probability"]
        for text in (b"only", b"never", b"only never", b"unseen")
    ]
    assert probabilities == approx([1, 0, 1 / 3, 1 / 3])


def test_untrained_column_is_rejected(chaff):
    explain_stolen_car(chaff, 0)
    write_file(chaff.home / "other", "Colour\nRed\n")
    chaff.assert_fails(
        "scan", "--table", "other", "--category-column", "Colour", expected_message='"Colour"'
    )


def test_sms_matches_scikit_learn(chaff, find_corpus):
    naive_bayes = import_scikit_learn("sklearn.naive_bayes")
    from sklearn.feature_extraction import DictVectorizer

    table = find_corpus("tables") / "SMSSpamCollection"
    lines = table.read_bytes().splitlines(keepends=True)
    write_file(chaff.home / "first", b"".join(lines[:4000]))
    chaff("train", "--model", "textbook", "--table", "first")
    rows = [Counter() for _ in lines]
    for token in chaff.run_json_lines("tokens", "--table", table):
        rows[int(token["source"].rsplit(":", 1)[1]) - 1][token["text"]] += 1
    vectorizer = DictVectorizer().fit(rows[:4000])
    model = naive_bayes.MultinomialNB().fit(
        vectorizer.transform(rows[:4000]), [line.startswith(b"spam") for line in lines[:4000]]
    )
    expected = model.predict_log_proba(vectorizer.transform(rows))
    for result, (ham, spam) in zip(
        chaff.run_json_lines("scan", "--table", table), expected, strict=True
    ):
        assert result["score"] == approx(spam - ham, abs=1e-9)
        assert result["probability"] == approx(math.exp(spam), abs=1e-9)
