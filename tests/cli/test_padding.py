"""Spam payloads padded with ham words, and files that are not mail."""

import shutil

import pytest

from support import DATA_DIRECTORY, create_maildir, make_message, write_file

SPAM_HEADER, SPAM_PAYLOAD = make_message("spam", 1, 200).split(b"\n\n")


def make_ham_padding(word_count):
    return b" ".join(b"ham%dx" % (number % 300) for number in range(word_count))


@pytest.mark.parametrize("word_count", [1000, 5000, 500_000])
def test_ham_padding_of_any_length_does_not_make_spam_ham(synthetic_trained_chaff, word_count):
    unknown_sender_header, padding = b"From: new@example.com\n\n", make_ham_padding(word_count)
    chaff = synthetic_trained_chaff.with_release_build()
    assert (
        chaff.run_json("classify", stdin=unknown_sender_header + make_ham_padding(5000))["verdict"]
        == "ham"
    )
    for body in (
        padding + b" " + SPAM_PAYLOAD,
        SPAM_PAYLOAD + b" " + padding,
        padding + b" " + SPAM_PAYLOAD + b" " + padding,
    ):
        assert chaff.run_json("classify", stdin=unknown_sender_header + body)["verdict"] != "ham"


def test_text_over_the_length_limit_gives_no_ham_contribution(synthetic_trained_chaff):
    filler = b" ".join(b"w%d" % number for number in range(40_000))
    mail = (
        b"From: new@example.com\n\n" + make_ham_padding(1000) + b" " + filler + b" " + SPAM_PAYLOAD
    )
    assert synthetic_trained_chaff.run_json("classify", stdin=mail)["verdict"] != "ham"


def make_multipart(*bodies):
    header = b"From: new@example.com\nContent-Type: multipart/mixed; boundary=b\n\n"
    return header + b"".join(b"--b\n%s\n" % body for body in bodies)


HTML_HEADER = b"Content-Type: text/html\n\n"
FALSELY_HIDDEN_HTML = b"<style>p{display:none}p:nth-child(n){display:block}</style><p>"
SCATTERED_PAYLOAD = b" ".join(word + b" " + make_ham_padding(300) for word in SPAM_PAYLOAD.split())


@pytest.mark.parametrize(
    "payload_parts",
    [
        [b"\n."] * 2000 + [b"\n" + SPAM_PAYLOAD],
        [HTML_HEADER + b"<!--" + b"-" * 9_000_000 + b"-->" + SPAM_PAYLOAD],
        [HTML_HEADER + FALSELY_HIDDEN_HTML + make_ham_padding(300) + b" " + SPAM_PAYLOAD],
        [b"\n" + SCATTERED_PAYLOAD + b" " + SPAM_PAYLOAD],
        [b"Content-Type: text/csv\n\n" + SPAM_PAYLOAD],
    ],
    ids=["parts", "text", "seems-hidden", "scattered", "table"],
)
def test_payload_is_scored_despite_limits_and_obfuscation(synthetic_trained_chaff, payload_parts):
    chaff, padding = synthetic_trained_chaff.with_release_build(), b"\n" + make_ham_padding(1000)
    assert chaff.run_json("classify", stdin=make_multipart(padding))["verdict"] == "ham"
    assert (
        chaff.run_json("classify", stdin=make_multipart(padding, *payload_parts))["verdict"]
        != "ham"
    )


def test_attached_table_does_not_dominate_a_short_text(synthetic_trained_chaff):
    text_part = b"\n" + make_ham_padding(30)
    rows = b"\n".join(b"%d,%d.5" % (number, number * 7) for number in range(500))
    without_table = synthetic_trained_chaff.run_json("classify", stdin=make_multipart(text_part))
    with_table = synthetic_trained_chaff.run_json(
        "classify", stdin=make_multipart(text_part, b"Content-Type: text/csv\n\n" + rows)
    )
    assert without_table["verdict"] == with_table["verdict"] == "ham"


def test_padded_message_contributions_sum_to_score_and_overflow_is_not_learned(
    synthetic_trained_chaff,
):
    mail = SPAM_HEADER + b"\n\n" + make_ham_padding(1000) + b" " + SPAM_PAYLOAD + b" unheardof"
    result = synthetic_trained_chaff.run_json("explain", stdin=mail)
    assert sum(group["share"] for group in result["groups"]) == pytest.approx(result["score"])
    assert result["groups"][-1]["name"] == "rest" and result["groups"][-1]["share"] > 1
    synthetic_trained_chaff("train", "--spam", "-", stdin=mail)
    features = synthetic_trained_chaff.run_json("explain", stdin=b"\nunheardof")["features"]
    assert [
        feature["counts"]["spam"] for feature in features if feature["text"] == "unheardof"
    ] == [0]


@pytest.mark.parametrize(
    "path", sorted((DATA_DIRECTORY / "dovecot").iterdir()), ids=lambda path: path.name
)
def test_dovecot_native_formats_are_rejected_by_name(sample_trained_chaff, path):
    create_maildir(sample_trained_chaff.home / "Maildir")
    shutil.copy(path, sample_trained_chaff.home / "Maildir/cur/1.host:2,S")
    for arguments in (["train", "--ham", path], ["train", "--ham", "Maildir"], ["sync", "Maildir"]):
        assert b"chaff-imap" in sample_trained_chaff(*arguments, status=65).stderr
    assert sample_trained_chaff.get_message_counts() == (24, 24)


@pytest.mark.parametrize(
    "file_prefix", [b"%PDF-1.7\nwords", b"\x04\x22\x4d\x18\x64\x40\xa7\x01\x02\x03"]
)
def test_binary_file_is_not_parsed_as_text(sample_trained_chaff, file_prefix):
    write_file(sample_trained_chaff.home / "Maildir/cur/1.host:2,S", file_prefix)
    create_maildir(sample_trained_chaff.home / "Maildir")
    assert b"binary file" in sample_trained_chaff("train", "--ham", "Maildir", status=65).stderr
