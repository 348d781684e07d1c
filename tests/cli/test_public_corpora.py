"""Minimum accuracy on public corpora, and agreement with two MIME test suites."""

import json
import re

import pytest


@pytest.mark.parametrize(
    "name, max_roc_error_percent, max_false_negative_percent, max_undetected_spam_rate",
    [
        ("spamassassin", 0.0273, 5.9, 0.09),
        ("trec06p", 0.018, 1.6, 0.03),
        ("ccert-zh", 0.0079, 1.3, 0.09),
    ],
)
def test_online_accuracy(
    chaff,
    find_corpus,
    name,
    max_roc_error_percent,
    max_false_negative_percent,
    max_undetected_spam_rate,
):
    result = chaff.with_release_build().run_json(
        "eval", "--online", "--index", find_corpus(name) / "index"
    )
    assert result["one_minus_roca_percent"] <= max_roc_error_percent
    assert result["spam_missed_percent"]["0.1"] <= max_false_negative_percent
    assert result["spam_judged"]["spam"] >= (1 - max_undetected_spam_rate) * result["spam_messages"]
    assert result["ham_judged"]["spam"] <= 0.0005 * result["ham_messages"]


def test_accuracy_on_splits(chaff, find_corpus):
    mail_result = chaff.run_json(
        "eval", "--index", find_corpus("spamassassin") / "index", "--train-first", 4232
    )
    assert mail_result["one_minus_roca_percent"] <= 0.07
    sms_result = chaff.run_json(
        "eval", "--table", find_corpus("tables") / "SMSSpamCollection", "--train-first", 1674
    )
    assert sms_result["matthews_correlation"] >= 0.95


# Files whose expected text has words that chaff deliberately omits, with the reason.
KNOWN_DIFFERENCES = {
    "legacy/026.eml": "a uuencoded picture is not text",
    "malformed/005.eml": "the outer closing delimiter comes before the text",
    "malformed/009.eml": "an outer delimiter ends an unclosed part; its header is not text",
    "malformed/011.eml": "as 009",
    "malformed/012.eml": "as 009",
    "malformed/020.eml": "a part with no first delimiter is split, and its markup is not text",
    "malformed/021.eml": "as 020",
    "rfc/000.eml": "the placeholders in base64 audio and image parts are not text",
    "thirdparty/002.eml": "bad base64 is decoded as far as it goes, as readers do",
    "testmsgs/malformedHeaderStartsBody-nocrlfcrlf.msg": "a stray line in a header is not shown",
    "testmsgs/very-long-boundary.msg": "space after a boundary is padding (RFC 2046)",
    "testmsgs/very-very-long-boundary.msg": "as very-long-boundary",
    "testmsgs/weird-boundary.msg": "as very-long-boundary",
}


def extract_stalwart_texts(parsed):
    for body in (part["body"] for part in parsed["parts"]):
        if "Message" in body:
            yield from extract_stalwart_texts(body["Message"])
        yield from (
            (kind == "Html", body[kind].encode()) for kind in ("Text", "Html") if kind in body
        )


def read_expected_texts(path):
    if path.suffix == ".eml":
        return extract_stalwart_texts(json.loads(path.with_suffix(".json").read_text()))
    listing = path.with_name(path.stem + "_decoded.xml").read_text("latin-1")
    texts = [
        (path.parent / name).read_bytes() for name in re.findall('text-body name="(.*?)"', listing)
    ]
    return [(b"<html" in text.lower(), text) for text in texts]


def test_text_parts_agree_with_the_mime_suites(chaff, find_corpus):
    def extract_tokens(mail):
        return set(
            chaff.with_release_build()(
                "tokens", "--model", "textbook", stdin=mail
            ).stdout.splitlines()
        )

    differing_files = set()
    for path in [*find_corpus("mime").glob("*/*/*.eml"), *find_corpus("mime").glob("*/*/*.msg")]:
        actual_tokens = extract_tokens(path.read_bytes())
        for is_html, text in read_expected_texts(path):
            header = b"Content-Type: text/%s; charset=utf-8\n\n" % (
                b"html" if is_html else b"plain"
            )
            if not extract_tokens(header + text) <= actual_tokens:
                differing_files.add(f"{path.parent.name}/{path.name}")
    assert differing_files == KNOWN_DIFFERENCES.keys()
