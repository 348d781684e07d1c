import base64
import os
import re
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import HAM, SPAM, make_message, read_corpus_index, split_verdict, write_file


def assert_passes_through_as_unsure(chaff, *arguments, reason):
    result = chaff("filter", *arguments, stdin=SPAM)
    value, remainder = split_verdict(result.stdout)
    assert remainder == SPAM
    assert value.startswith("unsure; ") and reason in value
    assert reason in result.stderr.decode()


def test_adds_verdict_and_removes_forged_verdicts(sample_trained_chaff):
    value, remainder = split_verdict(
        sample_trained_chaff("filter", stdin=b"x-chaff: ham;\n fake\n" + SPAM).stdout
    )
    assert re.fullmatch(r"spam; probability=(0\.99\d\d|1\.0000); score=\d+\.\d\d", value)
    assert remainder == SPAM
    assert sample_trained_chaff("filter", stdin=HAM).stdout.startswith(b"X-Chaff: ham;")


def test_passes_mail_without_a_store_and_creates_none(chaff):
    assert_passes_through_as_unsure(chaff, reason="no store")
    assert not list(chaff.home.iterdir())


def test_passes_mail_with_an_undertrained_store(chaff):
    chaff("train", "--spam", "-", stdin=make_message("spam", 1))
    assert_passes_through_as_unsure(chaff, reason="9 more spam and 10 more ham")
    assert b"9 more spam and 10 more ham" in b" ".join(chaff("stats").stdout.split())


@pytest.mark.parametrize("intact_bytes", [10, 4096, 9000])
def test_passes_mail_with_a_corrupt_store(sample_trained_chaff, intact_bytes):
    contents = sample_trained_chaff.db.read_bytes()
    sample_trained_chaff.db.write_bytes(
        contents[:intact_bytes] + b"\xff" * (len(contents) - intact_bytes)
    )
    assert_passes_through_as_unsure(sample_trained_chaff, reason="corrupt")


def test_passes_mail_with_a_locked_store(sample_trained_chaff):
    with sqlite3.connect(sample_trained_chaff.db) as connection:
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert_passes_through_as_unsure(sample_trained_chaff, reason="locked")


def test_passes_mail_with_invalid_options(sample_trained_chaff):
    assert_passes_through_as_unsure(
        sample_trained_chaff, "--no-such-option", reason="no-such-option"
    )
    assert_passes_through_as_unsure(
        sample_trained_chaff, "--spam-cutoff", "2", reason="spam-cutoff"
    )
    sample_trained_chaff.write_config("nonsense\n")
    assert_passes_through_as_unsure(sample_trained_chaff, reason="chaff.conf")


def test_reason_cannot_inject_header_lines(chaff):
    output = chaff("filter", "--db", 'a\nBcc: x\r"', stdin=SPAM).stdout
    assert output.split(b"\n", 1)[1] == SPAM


def test_defers_when_the_output_cannot_be_written(sample_trained_chaff):
    with open("/dev/full", "wb") as full_device:
        sample_trained_chaff("filter", stdin=SPAM, stdout=full_device, status=75)
    reader, writer = os.pipe()
    os.close(reader)
    sample_trained_chaff("filter", stdin=SPAM, stdout=writer, status=75)


OVER_LIMIT_GENERATORS = {
    "size": lambda: b"Content-Type: application/zip\n\n" + (b"A" * 75 + b"\n") * 1_400_000,
    "depth": lambda: b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(10_000)
    ),
    "parts": lambda: b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 100_000,
    "header": lambda: b"Subject: " + b"word " * 2_000_000 + b"\n\nbody",
    "work": lambda: b"Content-Type: multipart/mixed; boundary=b\n\n"
    + (b"--b\nContent-Type: text/html\n\n<style>%s</style>" % (b"p{top:1}" * 99) + b"<p>\n" * 999)
    * 999,
    "html-depth": lambda: b"Content-Type: text/html\n\n" + b"<div>" * 100_000 + b"x",
}


@pytest.mark.parametrize("limit", OVER_LIMIT_GENERATORS)
def test_passes_over_limit_mail_intact_in_256_mb(sample_trained_chaff, limit):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    mail = OVER_LIMIT_GENERATORS[limit]()
    value, remainder = split_verdict(
        sample_trained_chaff.with_release_build()(
            "filter", stdin=mail, preexec_fn=limit_memory
        ).stdout
    )
    assert value.endswith(f"; limit={limit}")
    assert remainder == mail


def test_text_is_tokenized_after_markup_exhausts_the_work_limit(sample_trained_chaff):
    mail = OVER_LIMIT_GENERATORS["work"]() + "--b\nContent-Type: text/plain\n\nвыигрыш".encode()
    assert (
        "body\tвыигрыш"
        in sample_trained_chaff.with_release_build()("tokens", stdin=mail).stdout.decode()
    )


def test_message_with_bare_cr_is_preserved_and_classified(sample_trained_chaff):
    text = SPAM.split(b"\n\n", 1)[1].replace(b"\n", b"\r")
    value, remainder = split_verdict(
        sample_trained_chaff("filter", stdin=b"X-Chaff: ham\r" + text).stdout
    )
    assert remainder == text and value.startswith("spam")


@pytest.mark.parametrize("name", ["spamassassin", "trec06p", "ccert-zh", "russian-tg", "modern"])
def test_public_mail_passes_intact(sample_trained_chaff, find_corpus, name):
    release_chaff = sample_trained_chaff.with_release_build()

    def assert_unmodified(path):
        mail = path.read_bytes()
        value, remainder = split_verdict(release_chaff("filter", stdin=mail).stdout)
        assert remainder == mail and "reason" not in value, path

    with ThreadPoolExecutor(2) as pool:
        assert list(
            pool.map(
                assert_unmodified,
                [path for _, path in read_corpus_index(find_corpus(name) / "index")],
            )
        )


def test_mime_test_messages_pass_intact(sample_trained_chaff, find_corpus):
    paths = [*find_corpus("mime").glob("*/*/*.eml"), *find_corpus("mime").glob("*/*/*.msg")]
    assert paths
    for path in paths:
        mail = path.read_bytes()
        assert split_verdict(sample_trained_chaff("filter", stdin=mail).stdout)[1] == mail


def test_classify_outputs_verdict_as_text_json_and_exit_code(sample_trained_chaff):
    assert re.fullmatch(rb"spam [01]\.\d{4}\n", sample_trained_chaff("classify", stdin=SPAM).stdout)
    path = write_file(sample_trained_chaff.home / "ham.eml", HAM)
    assert sample_trained_chaff.run_json("classify", path).keys() == {
        "source",
        "verdict",
        "probability",
        "score",
    }
    sample_trained_chaff("classify", "--exit-code", stdin=SPAM, status=0)
    sample_trained_chaff("classify", "--exit-code", path, status=1)
    sample_trained_chaff("classify", "--exit-code", "--ham-cutoff", "0", path, status=2)


def test_filler_does_not_hide_later_parts_words_or_subject(sample_trained_chaff):
    text = base64.encodebytes(("é" * 100 + " ").encode() * 9000 + "выигрыш".encode())
    mail = (
        b"Subject: =?utf-8?q?pr=69ze?=\nContent-Type: multipart/mixed; boundary=b\n\n"
        + b"--b\nContent-Type: a/b\n\n"
        + b"--bx\n" * 1_300_000
        + b"--b\n\nx\n--b\nContent-Transfer-Encoding: base64\n\n"
        + text
    )
    tokens = sample_trained_chaff.with_release_build()("tokens", stdin=mail).stdout.decode()
    assert "body\tprize" in tokens and "body\tвыигрыш" in tokens and "limit\twork" in tokens
