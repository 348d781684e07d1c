"""Correspondents, --allow and --block, and attempts to forge matching senders."""

import json
import re

import pytest

from server import Server
from support import SPAM, create_maildir, execute_sql, make_mbox, split_verdict, write_file

SPAM_PAYLOAD = SPAM.split(b"\n\n", 1)[1]
OWN_ADDRESS, FRIEND_ADDRESS = "me@example.org", "friend@example.net"
AUTH_RESULTS = "Authentication-Results: mx.example.org;"


def make_sent_message(to, fields="", number=1):
    header = f"From: Me <{OWN_ADDRESS}>\nTo: {to}\nMessage-ID: <sent{number}@example.org>\n{fields}"
    return f"{header}Subject: Lunch {number}\n\nShall we meet at noon?\n".encode()


def make_spam(sender, fields="", number=1):
    header = f"{fields}From: {sender}\nTo: {OWN_ADDRESS}\nMessage-ID: <spam{number}@bulk.example>\n"
    return f"{header}Subject: Claim your cash reward\n\n".encode() + SPAM_PAYLOAD


def get_verdict_source(chaff, mail, *arguments):
    """Returns the rule that decided the verdict of `mail`, or the verdict if the score did."""
    result = chaff.run_json("classify", *arguments, stdin=mail)
    return result.get("basis", result["verdict"])


def make_spam_reply(number, sender="new@example.com", fields=""):
    return make_spam(sender, f"{fields}References: <a@b>\n\t<sent{number}@example.org>\n")


SENDER_LIST_ARGUMENTS = [
    "--allow",
    "boss@example.com",
    "--allow",
    "@Partner.example",
    "--allow",
    "@example.org",
]
SENDER_LIST_ARGUMENTS += ["--block", "@bulk.example", "--block", "pest@partner.example"]
CASES = [
    (make_spam(FRIEND_ADDRESS), "correspondent"),
    (make_spam('"Friend, A" <Friend+news@Example.NET>'), "correspondent"),
    (make_spam("copied@example.net"), "correspondent"),
    (
        make_spam(FRIEND_ADDRESS, f"{AUTH_RESULTS} spf=fail; dkim=pass; dmarc=pass\n"),
        "correspondent",
    ),
    (make_spam(FRIEND_ADDRESS, f"{AUTH_RESULTS} spf=pass (was; dmarc=fail)\n"), "correspondent"),
    (make_spam_reply(1), "reply"),
    (make_spam("boss@example.com"), "allowed"),
    (make_spam("anyone@mail.partner.example"), "allowed"),
    (make_spam("stranger@example.net"), None),
    (make_spam("anyone@notpartner.example"), None),
    (make_spam("anyone@partner.example.com"), None),
    (make_spam(OWN_ADDRESS), None),
    (make_spam_reply(1, OWN_ADDRESS), None),
    (make_spam(f'"{FRIEND_ADDRESS}" <x@evil.example>'), None),
    (make_spam(f"{FRIEND_ADDRESS} <x@evil.example>"), None),
    (make_spam(f"x@evil.example ({FRIEND_ADDRESS})"), None),
    (make_spam(f"<x@evil.example> <{FRIEND_ADDRESS}>"), None),
    (make_spam(f"<x@evil.example <{FRIEND_ADDRESS}>"), None),
    (make_spam(f"<x@evil.example>: {FRIEND_ADDRESS}"), None),
    (make_spam(f"x@evil.example: {FRIEND_ADDRESS}"), None),
    (make_spam(f'"{FRIEND_ADDRESS}"@evil.example'), None),
    (make_spam(f"{FRIEND_ADDRESS}, x@evil.example"), None),
    (make_spam(FRIEND_ADDRESS, "From: x@evil.example\n"), None),
    (make_spam('"boss@example.com" <x@evil.example>'), None),
    (make_spam(FRIEND_ADDRESS, f"{AUTH_RESULTS} dmarc=fail header.from=example.net\n"), None),
    (make_spam(FRIEND_ADDRESS, f"{AUTH_RESULTS}\n\tDKIM=Fail (bad signature)\n"), None),
    (make_spam(FRIEND_ADDRESS, f"{AUTH_RESULTS} spf=softfail\n{AUTH_RESULTS} dmarc=pass\n"), None),
    (make_spam(FRIEND_ADDRESS, f'{AUTH_RESULTS} spf=fail smtp.helo="; dmarc=pass"\n'), None),
    (make_spam(FRIEND_ADDRESS, "Received-SPF: Fail (not permitted)\n"), None),
    (make_spam("boss@example.com", f"{AUTH_RESULTS} dmarc=fail\n"), None),
    (make_spam_reply(1, fields=f"{AUTH_RESULTS} dmarc=fail\n"), None),
    (make_spam_reply(1, fields="List-Id: <garden.example.com>\n"), None),
    (make_spam_reply(2), None),
    (make_spam_reply(3), None),
    (make_spam_reply(4), None),
    (make_spam("garden@example.com"), None),
    (make_spam("away@example.net"), None),
    (make_spam("bounced@example.net"), None),
    (make_spam("answers@evil.example"), None),
]


@pytest.fixture
def chaff_with_correspondents(sample_trained_chaff):
    list_post = (
        b"From: a@example.com\nTo: garden@example.com\nList-Post: <mailto:garden@example.com>\n"
    )
    messages = [
        make_sent_message(f"Friend <{FRIEND_ADDRESS}>", f"Cc: copied@example.net, {OWN_ADDRESS}\n"),
        make_sent_message("garden@example.com", number=2),
        make_sent_message("help@lists.example.com", number=3),
        make_sent_message(FRIEND_ADDRESS, "Date: Mon, 2 Mar 2020 10:00:00 +0000\n", 4),
        make_sent_message("away@example.net", "Auto-Submitted: auto-replied\n", 5),
        make_sent_message("bounced@example.net", "Content-Type: multipart/report\n", 6),
        make_sent_message("answers@evil.example", "In-Reply-To: <spam9@bulk.example>\n", 7),
    ]
    sample_trained_chaff("train", "--spam", "-", stdin=make_spam("x@evil.example", number=9))
    write_file(sample_trained_chaff.home / "sent", make_mbox(messages))
    sample_trained_chaff(
        "train",
        "--sent",
        "sent",
        "--ham",
        write_file(sample_trained_chaff.home / "post", list_post + b"\nRoses\n"),
    )
    return sample_trained_chaff


def classify_via_all_interfaces(chaff, server, mail):
    """Returns (verdict, verdict source), and asserts that all interfaces agree on them."""
    values = [
        split_verdict(chaff("filter", *SENDER_LIST_ARGUMENTS, stdin=mail).stdout)[0],
        split_verdict(server.send_spamd_request("PROCESS", mail))[0],
        server.run_milter_session(mail, ["user@example.net"])[0].split(b"\0")[-2].decode(),
    ]
    outcomes = {
        (value.split(";")[0], *(re.findall(r"basis=(\w+)", value) or [None])) for value in values
    }
    for result in (
        server.check_message(mail),
        chaff.run_json("scan", *SENDER_LIST_ARGUMENTS, "-", stdin=mail),
    ):
        outcomes.add((result["verdict"], result.get("basis")))
    assert (b"Spam: True" in server.send_spamd_request("CHECK", mail)) == values[0].startswith(
        "spam"
    )
    (outcome,) = outcomes
    return outcome


def test_each_rule_and_forgery_through_each_interface(chaff_with_correspondents):
    ham_text = b"Subject: Lunch\n\nShall we meet at noon?\n"
    with Server(chaff_with_correspondents, *SENDER_LIST_ARGUMENTS) as server:
        for mail, expected in CASES:
            verdict = {None: "spam", "allowed": "ham"}.get(expected, "unsure")
            assert classify_via_all_interfaces(chaff_with_correspondents, server, mail) == (
                verdict,
                expected,
            ), mail
        blocked = ["a@bulk.example", "a@b.example, <Pest@partner.example>"]
        for sender in blocked + ['"a b"@bulk.example', "a@bulk.example."]:
            mail = f"From: {sender}\n".encode() + ham_text
            assert classify_via_all_interfaces(chaff_with_correspondents, server, mail) == (
                "spam",
                "blocked",
            )


def test_score_is_reported_when_a_sender_rule_decides(chaff_with_correspondents):
    result = chaff_with_correspondents.run_json("explain", stdin=make_spam(FRIEND_ADDRESS))
    assert result["verdict"] == "unsure" and result["score"] > 5 and result["probability"] > 0.99
    assert "written to this sender" in result["reasons"][0]


def test_only_authentication_failures_are_features(chaff):
    def extract_features(auth_results):
        return set(
            chaff("tokens", stdin=make_spam(FRIEND_ADDRESS, auth_results)).stdout.splitlines()
        )

    assert extract_features(
        f"{AUTH_RESULTS} spf=pass; dkim=pass; dmarc=pass\n"
    ) == extract_features("")
    failed = extract_features(
        f"{AUTH_RESULTS} spf=pass; dkim=fail; dmarc=fail\n"
    ) - extract_features("")
    assert failed == {b"authentication-failure\tdkim", b"authentication-failure\tdmarc"}


def test_spam_label_removes_correspondent_until_user_writes_again(chaff_with_correspondents):
    chaff_with_correspondents(
        "train", "--spam", "-", stdin=make_spam(FRIEND_ADDRESS, f"{AUTH_RESULTS} dmarc=fail\n", 2)
    )
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS)) == "correspondent"
    )
    chaff_with_correspondents("train", "--spam", "-", stdin=make_spam(FRIEND_ADDRESS, number=3))
    chaff_with_correspondents("train", "--sent", "sent")
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS))
        == get_verdict_source(chaff_with_correspondents, make_spam_reply(1, FRIEND_ADDRESS))
        == "spam"
    )
    chaff_with_correspondents(
        "train", "--sent", "-", stdin=make_sent_message(FRIEND_ADDRESS, number=8)
    )
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS)) == "correspondent"
    )


def test_sync_updates_correspondents_from_sent_mail_and_moves(sample_trained_chaff):
    def make_unrelated_spam(sender):
        return f"From: {sender}\n\n".encode() + (sample_trained_chaff.home / "pills").read_bytes()

    write_file(
        sample_trained_chaff.home / "pills",
        b"Cheap pills, viagra and casino bonus! Winner, click here now",
    )
    root = sample_trained_chaff.home / "Maildir"
    create_maildir(root / ".Sent", [make_sent_message(FRIEND_ADDRESS)], flags="")
    bounce = make_spam("daemon@example.com", "Return-Path: <>\n", 2)
    junk = create_maildir(
        root / ".Junk", [make_spam("shop@example.com"), bounce, make_spam(OWN_ADDRESS, number=3)]
    )
    (friend_path,) = create_maildir(root, [make_spam(FRIEND_ADDRESS, number=4)])
    sample_trained_chaff("sync", root)
    assert sample_trained_chaff.run_json("stats")["correspondents"] == 1
    for path in junk:
        path.rename(root / "cur" / path.name)
    sample_trained_chaff("sync", root)
    assert sample_trained_chaff.run_json("stats")["correspondents"] == 2
    cutoff_arguments = ["--ham-cutoff", 0]
    assert (
        get_verdict_source(
            sample_trained_chaff, make_unrelated_spam("shop@example.com"), *cutoff_arguments
        )
        == "correspondent"
    )
    friend_path.rename(root / ".Junk/cur" / friend_path.name)
    sample_trained_chaff("sync", root, "--reread")
    assert (
        get_verdict_source(
            sample_trained_chaff, make_unrelated_spam(FRIEND_ADDRESS), *cutoff_arguments
        )
        != "correspondent"
    )


def test_correspondents_are_hashed_and_can_be_forgotten_and_restored(chaff_with_correspondents):
    assert b"friend" not in chaff_with_correspondents.db.read_bytes()
    chaff_with_correspondents("backup", "copy")
    assert (
        chaff_with_correspondents.run_json("forget", "--correspondent", FRIEND_ADDRESS.upper())[
            "forgotten"
        ]
        == 1
    )
    assert get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS)) == "spam"
    chaff_with_correspondents("forget", "sent:1")
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam("copied@example.net"))
        == get_verdict_source(chaff_with_correspondents, make_spam_reply(1))
        == "spam"
    )
    chaff_with_correspondents("restore", "copy")
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS)) == "correspondent"
    )


def test_forgetting_a_correspondent_twice_does_not_restore_it(chaff_with_correspondents):
    assert (
        chaff_with_correspondents.run_json(
            "forget", "--correspondent", f"A Friend <{FRIEND_ADDRESS}>"
        )["forgotten"]
        == 1
    )
    assert (
        chaff_with_correspondents.run_json("forget", "--correspondent", FRIEND_ADDRESS)["forgotten"]
        == 0
    )
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam_reply(1, FRIEND_ADDRESS)) == "spam"
    )
    chaff_with_correspondents.assert_fails(
        "forget", "--correspondent", "friend", expected_message="not a mail address", status=64
    )


def test_third_party_mail_cannot_remove_a_correspondent(chaff_with_correspondents):
    forged_list_post = (
        f"From: x@evil.example\nTo: {FRIEND_ADDRESS}\n"
        f"List-Post: <mailto:{FRIEND_ADDRESS}>\n\nRoses\n"
    )
    chaff_with_correspondents("train", "--ham", "-", stdin=forged_list_post.encode())
    redirected = (
        f"Resent-From: {OWN_ADDRESS}\nFrom: {FRIEND_ADDRESS}\nTo: {OWN_ADDRESS}\n\nTulips\n"
    )
    chaff_with_correspondents("train", "--sent", "-", stdin=redirected.encode())
    forged = make_spam(OWN_ADDRESS, f"Cc: {FRIEND_ADDRESS}\n", 20)
    chaff_with_correspondents("train", "--spam", "-", stdin=forged)
    chaff_with_correspondents("forget", "-", stdin=forged)
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS)) == "correspondent"
    )


def test_personal_address_that_resembles_a_list_is_a_correspondent(chaff_with_correspondents):
    chaff_with_correspondents(
        "train", "--sent", "-", stdin=make_sent_message("web-dev@example.com", number=20)
    )
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam("web-dev@example.com"))
        == "correspondent"
    )


def test_old_sent_mail_does_not_restore_a_removed_correspondent(chaff_with_correspondents):
    chaff_with_correspondents("train", "--spam", "-", stdin=make_spam(FRIEND_ADDRESS, number=3))
    chaff_with_correspondents(
        "train",
        "--sent",
        "-",
        stdin=make_sent_message(FRIEND_ADDRESS, "Date: 2 Mar 2018 10:00:00 +0000\n", 20),
    )
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS, number=4))
        != "correspondent"
    )


def test_domain_pattern_may_start_with_a_dot(chaff_with_correspondents):
    assert (
        get_verdict_source(
            chaff_with_correspondents, make_spam(FRIEND_ADDRESS), "--block", "@.example.net"
        )
        == "spam"
    )


def test_corrupt_correspondents_are_detected_and_repaired(chaff_with_correspondents):
    execute_sql(
        chaff_with_correspondents.db, "UPDATE contacts SET entries = zeroblob(length(entries))"
    )
    assert b"corrupt" in chaff_with_correspondents("filter", stdin=make_spam(FRIEND_ADDRESS)).stdout
    chaff_with_correspondents.assert_fails("check", expected_message="corrupt")
    assert b"has been cleared" in chaff_with_correspondents("refit").stderr
    chaff_with_correspondents("train", "--sent", "sent")
    assert (
        get_verdict_source(chaff_with_correspondents, make_spam(FRIEND_ADDRESS)) == "correspondent"
    )


def test_correspondent_count_is_bounded(sample_trained_chaff):
    def make_message_with_400_recipients(number):
        return make_sent_message(
            ", ".join(f"p{number}-{n}@example.net" for n in range(400)), number=number
        )

    chaff = sample_trained_chaff.with_release_build()
    chaff(
        "train",
        "--sent",
        write_file(
            chaff.home / "sent", make_mbox(make_message_with_400_recipients(n) for n in range(70))
        ),
    )
    assert chaff.run_json("stats")["correspondents"] == 20_000


def test_user_correspondents_override_site_correspondents(chaff_with_correspondents):
    shop_message = (
        make_spam("shop@example.com", number=5).split(b"\n\n")[0] + b"\n\nYour parcel is on its way"
    )
    with Server(chaff_with_correspondents, "--users", "users").enable_learning() as server:
        server.learn_message("ham", shop_message, "one")
        server.learn_message("spam", make_spam(FRIEND_ADDRESS, number=6), "one")
        for user, shop_verdict, friend_verdict in (
            ("one", "unsure", "spam"),
            ("two", "spam", "unsure"),
        ):
            assert (
                server.check_message(make_spam("shop@example.com"), user)["verdict"] == shop_verdict
            )
            assert (
                server.check_message(make_spam(FRIEND_ADDRESS), user)["verdict"] == friend_verdict
            )
        assert server.check_message(make_spam(FRIEND_ADDRESS), FRIEND_ADDRESS)["verdict"] == "spam"
    (user_db,) = chaff_with_correspondents.home.glob("users/*.db")
    stats = chaff_with_correspondents.run_json("stats", "--db", user_db)
    assert (stats["ready"], stats["missed"], stats["rescued"]) == (True, 1, 1)


def test_config_sender_lists_merge_with_options_and_invalid_entry_is_named(sample_trained_chaff):
    sample_trained_chaff.write_config("allow = a@example.com, @b.example\n")
    for sender in ("a@example.com", "x@b.example", "c@example.com"):
        assert (
            get_verdict_source(sample_trained_chaff, make_spam(sender), "--allow", "c@example.com")
            == "allowed"
        )
    arguments = ["--block", "example.com", "--block", "@a.example"]
    sample_trained_chaff.assert_fails(
        "classify", *arguments, expected_message='with @ in front, not "example.com"', status=64
    )


def test_modern_spam_from_a_correspondent_and_from_forged_senders(chaff, find_corpus):
    chaff, corpus_directory = chaff.with_release_build(), find_corpus("modern")
    lines = (corpus_directory / "index").read_text().splitlines()
    spam = [line for line in lines if line.startswith("spam")][:200]
    training_index = "".join(
        line.replace(" ", f" {corpus_directory}/") + "\n" for line in lines if line not in spam
    )
    chaff("train", "--index", write_file(chaff.home / "index", training_index))
    write_file(
        chaff.home / "sent",
        make_mbox(make_sent_message(FRIEND_ADDRESS, number=n) for n in range(25)),
    )
    chaff("train", "--sent", "sent")

    def count_spam_verdicts(sender, fields=""):
        for number, line in enumerate(spam):
            header, body = re.split(
                rb"\r?\n\r?\n", (corpus_directory / line.split()[1]).read_bytes(), 1
            )
            content_fields = re.findall(
                rb"(?mi)^(?:Subject|Content-[-\w]+):.*\n(?:[ \t].*\n)*", header + b"\n"
            )
            sender_fields = f"{fields}From: {sender}\nTo: {OWN_ADDRESS}\n".encode()
            write_file(
                chaff.home / f"texts/{number}.eml",
                sender_fields + b"".join(content_fields) + b"\n" + body,
            )
        return sum(line["verdict"] == "spam" for line in chaff.run_json_lines("scan", "texts"))

    stranger = "stranger@elsewhere.example"
    failure = f"{AUTH_RESULTS} dmarc=fail\n"
    # Spam verdict counts for each forged header, and for the same header with an unknown sender.
    counts = {
        "own address": (count_spam_verdicts(OWN_ADDRESS), count_spam_verdicts(stranger)),
        "display name": [
            count_spam_verdicts(f'"{name}" <x@evil.example>') for name in (FRIEND_ADDRESS, stranger)
        ],
        "failed DMARC": (
            count_spam_verdicts(FRIEND_ADDRESS, failure),
            count_spam_verdicts(stranger, failure),
        ),
    }
    print(json.dumps(counts))
    assert count_spam_verdicts(FRIEND_ADDRESS) == 0
    assert all(forged >= 0.98 * baseline > 100 for forged, baseline in counts.values()), counts
