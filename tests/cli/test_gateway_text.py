"""Banners and subject tags are not the sender's text. The messages are model-written."""

import pytest

from support import DATA_DIRECTORY

TEXT = "Please open the gate for the choir on Wednesday."
BANNERS = [
    "CAUTION: This email originated from outside of the organization. Do not click links or open\n"
    "attachments unless you recognize the sender and know the content is safe.",
    "[EXTERNAL]",
    "*** EXTERNAL EMAIL - use caution ***",
    "This Message Is From an External Sender\nThis message came from outside your organization.",
    "WARNING: External sender.\n\nThink before you click on links or attachments.",
    "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Klicken Sie nicht auf Links.",
    "ATTENTION : ce courriel provient de l\u2019extérieur de l\u2019organisation.",
]


def get_words(chaff, subject="Choir", body=TEXT, content_type="text/plain"):
    mail = f"Subject: {subject}\nContent-Type: {content_type}; charset=utf-8\n\n{body}\n"
    return get_message_words(chaff, mail.encode())


def get_message_words(chaff, mail):
    tokens = chaff.run_json_lines("tokens", stdin=mail)
    return {token["text"] for token in tokens if token["kind"] in ("body", "header:subject")}


@pytest.mark.parametrize("banner", BANNERS, ids=range(len(BANNERS)))
def test_a_banner_adds_no_words(chaff, banner):
    expected = get_words(chaff)
    assert get_words(chaff, body=f"{banner}\n\n{TEXT}") == expected
    assert get_words(chaff, body=f"{banner}\n\n{TEXT}".replace("\n", "\r\n")) == expected
    markup = f"<table><tr><td><b>{banner}</b></td></tr></table><p>{TEXT}</p>"
    assert get_words(chaff, body=markup, content_type="text/html") == expected


def test_a_banner_may_follow_the_text(chaff):
    assert get_words(chaff, body=f"{TEXT}\n\nA\n\nB\n\n{BANNERS[0]}") == get_words(
        chaff, body=f"{TEXT}\n\nA\n\nB"
    )


@pytest.mark.parametrize(
    "subject",
    [
        "[EXT] Re: Choir",
        "Re: [External]: Choir",
        "EXTERNAL: Re: {Spam?} Choir",
        "Re: Choir [SPAM 5.2]",
    ],
)
def test_a_tag_adds_no_words(chaff, subject):
    assert get_words(chaff, subject) == get_words(chaff, "Re: Choir")


def test_an_imitation_hides_nothing(chaff):
    request = "Please verify your email address. Click this link.\n\nOpen the attachment."
    assert get_words(chaff, body=request) <= get_words(chaff, body=f"External email. {request}")
    assert {"often", "reply"} <= get_words(chaff, body="I do not get email often. Please reply.")
    assert {"casino", "external"} <= get_words(chaff, "[EXTERNAL casino]")
    assert {"casino", "pills"} <= get_words(chaff, body=BANNERS[0].replace("links", "casino pills"))


@pytest.mark.parametrize("name", ["gateway-banner", "subject-gateway-tag"])
def test_a_case_has_the_words_of_its_plain_message(chaff, name):
    variant, plain = (DATA_DIRECTORY / f"cases/{name}{suffix}" for suffix in (".eml", ".plain.eml"))
    assert get_message_words(chaff, variant.read_bytes()) == get_message_words(
        chaff, plain.read_bytes()
    )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("banner-with-pitch", "casino jackpot pills"),
        ("caution-by-sender", "caution ramp outside icy stairs"),
        ("subject-about-spam", "spam filtering external office"),
        ("subject-list-tag", "allotments seed swap"),
    ],
)
def test_the_senders_own_words_are_kept(chaff, name, words):
    mail = (DATA_DIRECTORY / f"cases/guard-{name}.eml").read_bytes()
    assert set(words.split()) <= get_message_words(chaff, mail)
