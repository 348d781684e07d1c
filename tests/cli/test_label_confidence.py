"""Verified and unverified labels, and training on messages wrapped in reports or forwards."""

import pytest

from server import Server
from support import DATA_DIRECTORY, SPAM, create_maildir, make_mbox, make_message, write_file

SPAMASSASSIN_REPORT = (DATA_DIRECTORY / "learning/spamassassin-report-wrapper.eml").read_bytes()
FORWARDED_MESSAGE = (DATA_DIRECTORY / "learning/forwarded-as-attachment-sender.eml").read_bytes()
OPPOSITE_LABEL = {"spam": "ham", "ham": "spam"}


def get_verdict(chaff, mail):
    return chaff.run_json("classify", stdin=mail)["verdict"]


def make_near_duplicate(mail):
    return mail + b"one more line\n"


def wrap_message(mail, wrapper=SPAMASSASSIN_REPORT):
    start = wrapper.index(b"Received: from bulk")
    return wrapper[:start] + mail + wrapper[wrapper.rindex(b"\n--") :]


def test_bulk_mislabels_are_reported_and_do_not_change_verdicts(synthetic_trained_chaff):
    probes = write_file(
        synthetic_trained_chaff.home / "probes",
        make_mbox(make_message("spam", n) for n in range(50)),
    )
    inbox = [make_message("ham", n) for n in range(100)] + [
        make_message("spam", n) for n in range(50, 80)
    ]
    write_file(synthetic_trained_chaff.home / "inbox", make_mbox(inbox))
    report = synthetic_trained_chaff.run_json("train", "--ham", "inbox")
    reported_sources = {entry["source"] for entry in report["doubted_messages"]}
    assert reported_sources == {f"inbox:{n}" for n in range(101, 131)}
    assert report["doubted"] == synthetic_trained_chaff.run_json("stats")["doubted"] == 30
    assert {line["verdict"] for line in synthetic_trained_chaff.run_json_lines("scan", probes)} == {
        "spam"
    }
    assert b"30 probably mislabeled" in synthetic_trained_chaff("train", "--ham", "inbox").stdout
    assert synthetic_trained_chaff.run_json("train", "--firm", "--ham", "inbox")["doubted"] == 0
    assert get_verdict(synthetic_trained_chaff, inbox[-1]) == "ham"


@pytest.mark.parametrize("label", ["spam", "ham"])
@pytest.mark.parametrize("number", [1, 1000], ids=["new", "opposite-label"])
def test_verified_label_survives_refit_and_applies_only_to_near_duplicates(
    synthetic_trained_chaff, label, number
):
    mail = make_message(OPPOSITE_LABEL[label], number)
    synthetic_trained_chaff("train", f"--{label}", "-", stdin=mail)
    for _ in range(2):
        assert (
            get_verdict(synthetic_trained_chaff, mail)
            == get_verdict(synthetic_trained_chaff, make_near_duplicate(mail))
            == label
        )
        assert (
            get_verdict(synthetic_trained_chaff, make_message(OPPOSITE_LABEL[label], number + 1))
            != label
        )
        synthetic_trained_chaff("check")
        synthetic_trained_chaff("refit")
    synthetic_trained_chaff("forget", "-", stdin=mail)
    assert get_verdict(synthetic_trained_chaff, mail) == OPPOSITE_LABEL[label]
    synthetic_trained_chaff("check")


def test_verified_verdict_reports_its_source_and_contributions_sum_to_score(
    synthetic_trained_chaff,
):
    mail = make_message("ham", 1)
    synthetic_trained_chaff("train", "--spam", "-", stdin=mail)
    filtered_message = synthetic_trained_chaff(
        "filter", "--spam-cutoff", 0.99999, stdin=mail
    ).stdout
    assert filtered_message.startswith(
        b"X-Chaff: spam; probability=1.0000; score=12.51; basis=taught\n"
    )
    result = synthetic_trained_chaff.run_json("explain", "--spam-cutoff", 0.99999, stdin=mail)
    assert (result["verdict"], result["basis"]) == ("spam", "taught")
    assert sum(group["share"] for group in result["groups"]) == pytest.approx(result["score"])


def test_retraining_a_suspected_mislabel_verifies_it(synthetic_trained_chaff):
    write_file(synthetic_trained_chaff.home / "inbox", make_mbox([make_message("spam", 1)] * 11))
    synthetic_trained_chaff("train", "--ham", "inbox")
    assert get_verdict(synthetic_trained_chaff, make_message("spam", 1)) == "spam"
    synthetic_trained_chaff("train", "--ham", "-", stdin=make_message("spam", 1))
    assert get_verdict(synthetic_trained_chaff, make_message("spam", 1)) == "ham"


def test_bulk_training_does_not_override_a_verified_label(synthetic_trained_chaff):
    synthetic_trained_chaff("train", "--spam", "-", stdin=make_message("ham", 1000))
    assert b"opposite verified label" in synthetic_trained_chaff("train", "--ham", "ham").stderr
    assert get_verdict(synthetic_trained_chaff, make_message("ham", 1000)) == "spam"


def test_near_duplicates_keep_their_labels_and_newest_applies_to_others(synthetic_trained_chaff):
    first, second, third = (make_message("ham", 1) + b"copy%d\n" % n for n in range(3))
    for label, mail in (("spam", first), ("ham", second)):
        synthetic_trained_chaff("train", f"--{label}", "-", stdin=mail)
        assert get_verdict(synthetic_trained_chaff, third) == label
    assert (
        get_verdict(synthetic_trained_chaff, first),
        get_verdict(synthetic_trained_chaff, second),
    ) == ("spam", "ham")


def test_quoting_verified_spam_does_not_make_a_message_spam(synthetic_trained_chaff):
    text = make_message("ham", 1).split(b"\n\n")[1]
    synthetic_trained_chaff(
        "train", "--spam", "-", stdin=b"From: x@bulk.example\nX-Mailer: bulk 9\n\n" + text
    )
    assert (
        get_verdict(synthetic_trained_chaff, b"From: ham1@example.org\nSubject: Real?\n\n" + text)
        != "spam"
    )


def test_one_user_label_overrides_the_site_store(synthetic_trained_chaff):
    with Server(synthetic_trained_chaff, "--users", "users").enable_learning() as server:
        for label in ("spam", "ham"):
            mail = make_message(OPPOSITE_LABEL[label], 1000)
            server.learn_message(label, mail, "user")
            assert server.check_message(make_near_duplicate(mail), "user")["verdict"] == label
            assert server.check_message(mail)["verdict"] == OPPOSITE_LABEL[label]


def test_spam_only_corrections_affect_only_their_senders(synthetic_trained_chaff):
    def make_notification(sender, number):
        header = f"From: {sender}@{sender}.example\nX-{sender}-Id: {sender} news\n"
        words = make_message("notice", number, 200).split(b"\n\n")[1].split()
        return f"{header}\n".encode() + b" ".join(word for word in words if b"notice" in word)

    with Server(synthetic_trained_chaff, "--users", "users").enable_learning() as server:
        for number in range(10):
            server.learn_message("spam", make_notification("shop", number), "user")
        assert server.check_message(make_notification("shop", 20), "user")["verdict"] == "spam"
        carrier_message = make_notification("carrier", 20)
        assert (
            server.check_message(carrier_message, "user")["score"]
            == server.check_message(carrier_message)["score"]
        )


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("part_type", [b"message/rfc822", b"text/plain"])
def test_spamassassin_report_trains_on_its_original(chaff, line_end, part_type):
    report = wrap_message(SPAM).replace(b"message/rfc822", part_type).replace(b"\n", line_end)
    delivered = b"Received: from mx.example.org by mx.example.org with LMTP; 1 Jan 2026\n" + report
    create_maildir(chaff.home / "Junk", [delivered])
    chaff("train", "--db", "plain", "--spam", "-", stdin=SPAM)
    for command in (["train", "--spam", "Junk"], ["sync", "Junk", "--reread"]):
        assert chaff(*command).stderr == b""
        assert (
            chaff.run_json("stats")["features"]
            == chaff.run_json("stats", "--db", "plain")["features"]
        )
        assert chaff.run_json("train", "--spam", "-", stdin=SPAM)["already_known"] == 1
        assert chaff.run_json("forget", "Junk")["forgotten"] == 1


def test_report_is_classified_by_its_original_and_can_be_relabelled(synthetic_trained_chaff):
    report = wrap_message(make_message("spam", 1))
    assert get_verdict(synthetic_trained_chaff, report) == "spam"
    synthetic_trained_chaff("train", "--ham", "-", stdin=report)
    assert get_verdict(synthetic_trained_chaff, report) == "ham"


def test_forged_report_does_not_hide_spam(synthetic_trained_chaff):
    synthetic_trained_chaff("train", "--ham", "-", stdin=make_message("ham", 1))
    spam_payload = make_message("spam", 1, 200).split(b"\n\n")[1]
    forged = wrap_message(make_message("ham", 1)).replace(
        b"Our scanner suspects junk.", spam_payload
    )
    assert get_verdict(synthetic_trained_chaff, forged) == "spam"
    delivered = b"Received: from [127.0.0.1] (unknown [203.0.113.5]) by mx; 1 Jan 2026\n" + forged
    assert synthetic_trained_chaff.run_json("train", "--spam", "-", stdin=delivered)["new"] == 1
    assert get_verdict(synthetic_trained_chaff, make_message("ham", 1)) == "ham"


def test_forwarded_spam_is_learned_with_attached_option_and_warns_without(chaff):
    write_file(
        chaff.home / "forwards",
        make_mbox(
            [wrap_message(SPAM, FORWARDED_MESSAGE), FORWARDED_MESSAGE, make_message("ham", 1)]
        ),
    )
    assert b"--attached" in chaff("train", "--db", "other", "--spam", "forwards").stderr
    result = chaff("train", "--attached", "--spam", "forwards")
    assert b"forwards:3: skipped: no message is attached" in result.stderr
    assert chaff.run_json("train", "--spam", "-", stdin=SPAM)["already_known"] == 1
    assert chaff.run_json("forget", "--attached", "forwards")["forgotten"] == 2


def test_spam_on_a_mailing_list_does_not_affect_other_short_posts(synthetic_trained_chaff):
    def make_list_post(author, text):
        header = "".join(f"X-List-{n}: garden{n} list{n}\n" for n in range(12))
        footer = " ".join(f"footer{n}x" for n in range(45))
        return f"From: {author}@example.org\n{header}\n{text}\n{footer}\n".encode()

    write_file(
        synthetic_trained_chaff.home / "list",
        make_mbox(make_list_post(f"a{n}", f"ham{n}x ham{n + 1}x") for n in range(40)),
    )
    synthetic_trained_chaff("train", "--ham", "list")
    synthetic_trained_chaff(
        "train",
        "--spam",
        "-",
        stdin=make_list_post("payload", "spam1x spam2x spam3x spam4x spam5x"),
    )
    result = synthetic_trained_chaff.run_json(
        "classify", stdin=make_list_post("other", "ham1x ham2x ham3x ham4x ham5x")
    )
    assert result["verdict"] != "spam"


@pytest.mark.parametrize("part_type", [b"text/html", b"text/plain"])
def test_text_that_imitates_an_attached_header_is_tokenized(synthetic_trained_chaff, part_type):
    spam_payload = b"X-Note: " + make_message("spam", 1, 200).split(b"\n\n")[1] + b"\nham1x ham2x"
    forged = wrap_message(spam_payload).replace(b"message/rfc822", part_type)
    unmarked = forged.replace(b"; x-spam-type=original", b"")
    scores = [
        synthetic_trained_chaff.run_json("classify", stdin=mail)["score"]
        for mail in (forged, unmarked)
    ]
    assert scores[0] >= scores[1] - 0.5


def test_labelling_one_daily_report_as_spam_does_not_affect_others(synthetic_trained_chaff):
    reports = [make_message("ham", 1) + b"day%d\n" % day for day in range(14)]
    synthetic_trained_chaff(
        "train",
        "--ham",
        write_file(synthetic_trained_chaff.home / "reports", make_mbox(reports[:12])),
    )
    synthetic_trained_chaff("train", "--spam", "-", stdin=reports[12])
    assert get_verdict(synthetic_trained_chaff, reports[12]) == "spam"
    assert get_verdict(synthetic_trained_chaff, reports[13]) != "spam"
    synthetic_trained_chaff("check")
