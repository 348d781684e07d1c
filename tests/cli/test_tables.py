import csv
import io

import pytest

from support import write_file

ROWS = [
    ("spam", 'Win "cash", now; café'),
    ("ham", "See you\nat noon"),
    ("ham", "ok"),
    ("ham", "ok"),
]


def make_csv(header=("label", "text"), rows=ROWS, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(([header] if header else []) + list(rows))
    return buffer.getvalue()


TABLE_FORMATS = {
    "no header": make_csv(None),
    "odd header": make_csv(("v1", "v2")),
    "semicolons": make_csv(delimiter=";"),
    "tabs": make_csv(delimiter="\t"),
    "all quoted": make_csv(quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "bom and capitals": "\ufeff"
    + make_csv(("LABEL", "Text"), [(label.upper(), text) for label, text in ROWS]),
    "utf-16": make_csv(delimiter="\t").encode("utf-16"),
    "title and empty rows": "Messages of March,\n,\n\n" + make_csv() + ",\n\n",
    "numbers, text first": make_csv(
        ("text", "class"), [(text, int(label == "spam")) for label, text in ROWS]
    ),
    "spare columns": make_csv(
        ("id", "label", "text", ""), [(7, label, text, "") for label, text in ROWS]
    ),
}


@pytest.mark.parametrize("format_name", TABLE_FORMATS)
def test_table_parses_identically_in_every_format(chaff, format_name):
    write_file(chaff.home / "clean", make_csv())
    write_file(chaff.home / "saved", TABLE_FORMATS[format_name])
    assert chaff.run_json("train", "--table", "clean")["new"] == 4
    report = chaff.run_json("train", "--table", "saved")
    assert (report["new"], report["corrected"], report["already_known"]) == (0, 0, 4)
    assert chaff.scan_scores("--table", "saved") == chaff.scan_scores("--table", "clean")


def test_quotes_in_a_plain_tsv_are_literal(chaff):
    write_file(chaff.home / "sms", 'ham\t"Hello\nspam\twin\nham\tbye"\n')
    chaff("train", "--table", "sms")
    assert chaff.get_message_counts() == (1, 2)


@pytest.mark.parametrize(
    "contents, expected_message",
    [
        (b"label,text\nham,a\nham,b\nspma,c\n", 't:4: the label "spma"'),
        (b"label,text\nham,a\n,b\n", "t:3: has no label"),
        (b"label,text\nham,a\nham,b,c\nham,d\n", "t:3: has 3 cells"),
        (b'label,text\nham,a\nham,"b\nham,c\n', "t:3: unterminated quoted cell"),
        (b"label,text\nham,caf\xe9\n", "t:2: is not UTF-8"),
        (b"label,a,b\nham,c,d\n", "--text-column"),
        (b"a,b\nc,d\n", "--label-column"),
        (b"text,is_ham\nwin,0\nhi,1\n", "--spam-label"),
        (b"id,label\n17,ham\n18,spam\n", "--text-column"),
        (b"", "has no rows"),
    ],
)
def test_ambiguous_table_is_rejected_with_the_cause(chaff, contents, expected_message):
    write_file(chaff.home / "t", contents)
    chaff.assert_fails("train", "--table", "t", expected_message=expected_message)
    chaff("stats", status=66)


def test_options_resolve_an_ambiguous_table(chaff):
    write_file(chaff.home / "t", b"a,b,c\nYes,x,caf\xe9\nNo,y,tea\n")
    options = ["--table", "t", "--charset", "latin1", "--label-column", "A", "--spam-label", "yes"]
    chaff.assert_fails(
        "train", *options, "--text-column", "d", expected_message="line 1 has: a, b, c"
    )
    chaff("train", *options, "--text-column", 3)
    assert chaff.get_message_counts() == (1, 1)
    assert "body\tcafé\n" in chaff("tokens", *options, "--text-column", 3).stdout.decode()


def test_public_tables_load_unmodified(chaff, find_corpus):
    chaff("train", "--table", find_corpus("tables") / "SMSSpamCollection")
    assert chaff.get_message_counts() == (747, 4827)
    for path in find_corpus("tables").glob("*.csv"):
        rows = list(csv.DictReader(path.open(newline="", encoding="utf-8")))
        assert len(chaff.scan_scores("--table", path)) == len(rows)
        chaff("train", "--db", path.name, "--table", path)
        assert chaff.get_message_counts("--db", path.name)[0] == sum(
            row["CLASS"] == "1" for row in rows
        )


NON_TEXT_CELLS = [
    "2024-03-01",
    "1/3/24 9:30 PM",
    "Fri, 1 Mar 2024 09:30:00 GMT",
    "1. März 2024",
    "2024年3月1日",
    "$1,200.50",
    "3f2b8c1e-77aa-4bcd-9e10-5c6d7e8f9a0b",
    "msg_17",
]


@pytest.mark.parametrize("heading", ["date", "message"])
@pytest.mark.parametrize("cell", NON_TEXT_CELLS)
def test_table_without_text_is_rejected_unless_a_column_is_specified(chaff, heading, cell):
    rows = [(17, cell, "spam"), (18, cell, "ham")]
    write_file(chaff.home / "t", make_csv(("id", heading, "label"), rows))
    chaff.assert_fails("train", "--table", "t", expected_message=f"has: id, {heading}, label")
    assert chaff.run_json("train", "--table", "t", "--text-column", heading)["new"] == 2


@pytest.mark.parametrize("text", ["Win 500 now", "您的验证码是1234", "https://example.org/1"])
def test_text_column_is_detected_among_dates_and_identifiers(chaff, text):
    rows = [(*NON_TEXT_CELLS, text, label) for label in ("spam", "ham")]
    write_file(chaff.home / "t", make_csv(None, rows))
    assert chaff("tokens", "--table", "t").stdout == (
        chaff("tokens", "--table", "t", "--text-column", len(NON_TEXT_CELLS) + 1).stdout
    )
