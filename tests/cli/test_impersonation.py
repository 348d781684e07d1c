"""Mail that poses as a trusted sender. All of the messages are model-written."""

import contextlib
import re

import pytest

from dovecot import Dovecot, ImapClient
from imap import ChaffImap
from server import Server, requires_root, requires_servers
from support import create_maildir, make_mbox, make_message, split_verdict, write_file

USER = "Pat Quinn <pat@quinn-legal.example>"
ANN = "Ann Lee <ann@northwind.example>"
SHARES = "shares@documents.example"
WORDINGS = (
    "Are you at your desk? I need a transfer made before noon, and cannot take calls.",
    "Our bank details have changed. Please use the new account for this month's invoice.",
    "I have shared the contract with you. Sign in with your mail password to read it.",
)
# Name: (From, other fields, authentication result).
IMPERSONATIONS = {
    "name": ("Ann Lee <office77@webmail.example>", "", "pass"),
    "name in another form": ('"LEE, Ann M. (Finance)" <office77@webmail.example>', "", "pass"),
    "unquoted name": ("Lee, Ann <office77@webmail.example>", "", "pass"),
    "name in a comment": ("office77@webmail.example (Dr. Ann Lee)", "", "pass"),
    "name with Cyrillic letters": ("\u0410nn L\u0435\u0435 <office77@webmail.example>", "", "pass"),
    "encoded name": ("=?utf-8?Q?Ann_L=C3=A9e=E2=80=8B?= <office77@webmail.example>", "", "pass"),
    "name known only from ham": ("Bob Stone <office77@webmail.example>", "", "pass"),
    "name with an unknown list": ("Ann Lee <a@webmail.example>", "List-Id: <a.example>\n", "pass"),
    "address as the name": ('"ann@northwind.example" <office77@webmail.example>', "", "pass"),
    "name with a role": ('"Ann Lee, CFO" <office77@webmail.example>', "", "pass"),
    "name with a bare via": ("Ann Lee via <office77@webmail.example>", "", "pass"),
    "name with its provider": ('"Ann Lee (webmail)" <office77@webmail.example>', "", "pass"),
    "second Reply-To": (ANN, "Reply-To: bob@stone.example, ann@webmail.example\n", "none"),
    "user's name": ("Pat Quinn <office77@webmail.example>", "", "pass"),
    "letter added": ("ann@northwinds.example", "", "pass"),
    "letter removed": ("ann@nortwind.example", "", "pass"),
    "letter replaced": ("billing@mail.northwimd.example", "", "pass"),
    "letters swapped": ("ann@nrothwind.example", "", "pass"),
    "look-alike digits": ("ann@n0rthw1nd.example", "", "pass"),
    "look-alike letters": (
        "ann@" + "n\u043erthw\u0456nd.example".encode("idna").decode(),
        "",
        "pass",
    ),
    "look-alike in a thread": ("ann@northwinds.example", "In-Reply-To: <1@sent.example>\n", "pass"),
    "user's domain, misspelled": ("it@quinn-legals.example", "", "pass"),
    "user's domain, forged": ("it@quinn-legal.example", "", "fail"),
    "user's address, forged": (USER, "", "fail"),
    "new Reply-To": (ANN, "Reply-To: ann.lee@webmail.example\n", "none"),
    "new Reply-To, failed": (ANN, "Reply-To: ann.lee@webmail.example\n", "fail"),
}
GENUINE = {
    "correspondent": (ANN, "", "none"),
    "another host": ("Ann Lee <ann@mail.northwind.example>", "", "pass"),
    "colleague": ("Cy Ng <cy@northwind.example>", "", "pass"),
    "first name": ("Ann <ann@elsewhere.example>", "", "pass"),
    "relayed name": ("\"'Ann Lee' via Garden Club\" <garden@groups.example>", "", "pass"),
    "name with a service": ('"Ann Lee (\u00fcber Tracker)" <no-reply@tracker.example>', "", "pass"),
    "Reply-To that passed": (ANN, "Reply-To: ann.lee@webmail.example\n", "pass"),
    "Reply-To in the domain": (ANN, "Reply-To: team@northwind.example\n", "none"),
    "answer from home": ("Ann Lee <ann@home.example>", "In-Reply-To: <1@sent.example>\n", "pass"),
    "name of a stranger": ("Eve Hart <eve@elsewhere.example>", "", "pass"),
}


def make_mail(sender, fields="", result="pass", label="ham", number=0, text=""):
    """Returns a message that consists mostly of the words of `label`."""
    header = f"Authentication-Results: mx.example.org; dmarc={result}\nFrom: {sender}\n{fields}"
    return header.encode() + make_message(label, number, 200).split(b"\n", 1)[1] + text.encode()


def make_share(number, text=""):
    name = f"Sharer{chr(97 + number)} Person via Documents"
    fields = f"Reply-To: sharer{number}@site{number}.example\n"
    return make_mail(f"{name} <{SHARES}>", fields, number=500, text=text)


def make_share_scam():
    words = re.findall(r"spam\w+", make_message("spam", 1, 60).decode().split("\n\n")[1])
    return make_share(20, " ".join(words))


def send_mail(chaff, recipients, number=1):
    header = f"From: {USER}\nTo: {recipients}\nMessage-ID: <{number}@sent.example>\n"
    chaff("train", "--sent", "-", stdin=f"{header}\nHello {number}\n".encode())


@pytest.fixture
def chaff(chaff):
    """A runner whose server always reports DMARC, and whose user has written to Ann and Bob."""
    messages = {
        label: [
            make_mail(f"{label}{n % 9}@example.org", label=label, number=n)
            for n in range(1000, 1200)
        ]
        for label in ("spam", "ham")
    }
    senders = [ANN, ANN, "Bob Stone <bob@stone.example>", "Eve Hart <eve@hart.example>"]
    messages["ham"] += [make_mail(sender, number=n) for n, sender in enumerate(senders, 900)]
    messages["ham"] += [make_share(n) for n in range(8)]
    for label, mail in messages.items():
        write_file(chaff.home / label, make_mbox(mail))
    chaff("train", "--spam", "spam", "--ham", "ham")
    send_mail(chaff, f"{ANN}, bob@stone.example")
    return chaff


def list_cases():
    """Returns (name, message, verdict, basis) for each rule."""
    cases = [
        (name, make_mail(*header, number=number, text=text), "unsure", "impersonation")
        for name, header in IMPERSONATIONS.items()
        for number, text in enumerate(WORDINGS)
    ]
    cases += [(name, make_mail(*header), "ham", None) for name, header in GENUINE.items()]
    return cases + [
        ("hijacked", make_mail(ANN, label="spam"), "unsure", "correspondent"),
        ("unknown", make_mail(ANN, "", "none", "spam", 1), "unsure", "correspondent"),
        ("forged", make_mail(ANN, "", "fail", "spam", 2), "spam", None),
        ("spam with a name", make_mail(*IMPERSONATIONS["name"], "spam", 3), "spam", None),
        ("share", make_share(21), "ham", None),
        ("share with a scam", make_share_scam(), "unsure", "shared"),
    ]


def get_outcome(result):
    return result["verdict"], result.get("basis")


def classify_mail(chaff, mail, *arguments):
    return get_outcome(chaff.run_json("classify", *arguments, stdin=mail))


def test_each_rule_through_the_hook_scan_and_chaffd(chaff):
    cases = list_cases()
    mbox = write_file(chaff.home / "cases", make_mbox(case[1] for case in cases))
    scanned = chaff.run_json_lines("scan", mbox)
    with Server(chaff) as server:
        for (name, mail, verdict, basis), result in zip(cases, scanned, strict=True):
            field = split_verdict(chaff("filter", stdin=mail).stdout)[0]
            hook = field.split(";")[0], next(iter(re.findall(r"basis=(\w+)", field)), None)
            outcomes = {hook, get_outcome(result), get_outcome(server.check_message(mail))}
            assert outcomes == {(verdict, basis)}, name


@requires_servers
@requires_root
def test_each_rule_through_chaff_imap(chaff, world_readable_directory):
    """Only spam leaves the inbox, and only ham and correspondents' mail leave Junk."""
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Dovecot(world_readable_directory))
        client = stack.enter_context(ImapClient(server.port))
        imap = ChaffImap(chaff, server.port)
        imap.run_once()
        expected = {"INBOX": set(), "Junk": set()}
        for number, (_, mail, verdict, basis) in enumerate(list_cases()):
            destinations = {"ham": "INBOX", "spam": "Junk", "correspondent": "INBOX"}
            for folder in expected:
                copy = f"Message-ID: <{number}@{folder}>\n".encode() + mail
                client.deliver_message(copy, folder)
                expected[destinations.get(basis or verdict, folder)].add(copy)
        imap.run_once("--rescue")
        for folder, messages in expected.items():
            assert {text for text, _, _ in client.fetch_messages(folder)} == messages


def test_allow_is_absolute(chaff):
    for sender in (ANN, "Ann Lee <ann@northwinds.example>"):
        mail = make_mail(sender, label="spam")
        address = sender.split("<")[1][:-1]
        assert classify_mail(chaff, mail, "--allow", address) == ("ham", "allowed")


@pytest.mark.parametrize("name", ["name", "letter added", "user's address, forged", "new Reply-To"])
def test_a_ham_label_settles_an_impersonation(chaff, name):
    chaff("train", "--ham", "-", stdin=make_mail(*IMPERSONATIONS[name], number=1))
    assert classify_mail(chaff, make_mail(*IMPERSONATIONS[name], number=2)) == ("ham", None)


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("name", "office77@webmail.example"),
        ("letter added", "ann@northwinds.example"),
        ("new Reply-To", "ann.lee@webmail.example"),
    ],
)
def test_a_reply_settles_an_impersonation(chaff, name, address):
    send_mail(chaff, address, 2)
    assert classify_mail(chaff, make_mail(*IMPERSONATIONS[name])) == ("ham", None)


def test_reading_an_impersonation_does_not_settle_it(chaff):
    root = chaff.home / "Maildir"
    create_maildir(root)
    chaff("sync", root)
    create_maildir(root, [make_mail(*IMPERSONATIONS["name"], number=1)])
    chaff("sync", root)
    assert classify_mail(chaff, make_mail(*IMPERSONATIONS["name"])) == ("unsure", "impersonation")


def test_a_forgotten_correspondent_has_no_name_or_domain_to_protect(chaff):
    assert not re.search(rb"(?i)northwind|ann lee", chaff.db.read_bytes())
    chaff("forget", "--correspondent", ANN)
    for name in ("name", "letter added"):
        assert classify_mail(chaff, make_mail(*IMPERSONATIONS[name])) == ("ham", None)


@pytest.mark.parametrize(("result", "remaining_count"), [("fail", 2), ("none", 2), ("pass", 1)])
def test_only_junking_mail_that_passed_revokes_a_sender_who_passes(chaff, result, remaining_count):
    chaff("train", "--spam", "-", stdin=make_mail(ANN, "", result, "spam"))
    assert chaff.run_json("stats")["correspondents"] == remaining_count


def test_a_shared_address_never_becomes_a_correspondent(chaff):
    chaff("train", "--ham", "-", "--spam-cutoff", 0, stdin=make_share(22))
    assert chaff.run_json("stats")["correspondents"] == 2
    send_mail(chaff, SHARES, 2)
    assert classify_mail(chaff, make_share_scam()) == ("unsure", "shared")


@pytest.mark.parametrize(
    ("mail", "expected"),
    [
        (make_mail(ANN), "You have written to this sender"),
        (make_mail(ANN, label="spam"), "hijacked account"),
        (make_mail(ANN, "", "fail"), "may be forged"),
        (make_mail(USER), "your own address"),
        (make_mail("new@example.net"), "no correspondent"),
        (make_mail(*IMPERSONATIONS["name"]), "never seen with it"),
        (make_share(23), "Many people"),
    ],
    ids=range(7),
)
def test_explain_gives_the_senders_standing(chaff, mail, expected):
    assert expected in " ".join(chaff.run_json("explain", stdin=mail)["reasons"])
