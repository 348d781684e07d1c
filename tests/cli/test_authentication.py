"""The state of authentication, for each form in which mail servers report it."""

import pytest

from support import make_mbox, make_message, write_file

AR = "Authentication-Results: "
FROM_DOMAIN = "header.from=example.com"
ARC = "arc=pass (i=2 spf=pass spfdomain=example.com dmarc=pass fromdomain=example.com)"
MICROSOFT_DMARC = f"action=none {FROM_DOMAIN};"
MICROSOFT_UNALIGNED = (
    "spf=pass smtp.mailfrom=example.net; dkim=pass header.d=example.net;dmarc=none "
    + MICROSOFT_DMARC
)
MICROSOFT_ARC = (
    "spf=none smtp.mailfrom=example.net; dkim=pass header.d=example.net;dmarc=fail "
    + MICROSOFT_DMARC
)
YAHOO = "atlas324.free.mail.ne1.yahoo.com; dkim=unknown; spf=none smtp.mailfrom=example.com; dmarc="
# Name: (state, fields from the top). A field without a name is an Authentication-Results field.
FORMS = {
    "gmail": (
        "passed",
        "mx.google.com; dkim=pass header.i=@example.com header.s=s1;\n"
        f" spf=pass smtp.mailfrom=ann@example.com; dmarc=pass (p=NONE dis=NONE) {FROM_DOMAIN}",
    ),
    "gmail without dmarc": ("passed", "mx.google.com; dkim=pass header.i=@mail.example.com"),
    "gmail, forwarded": (
        "passed",
        "Received-SPF: softfail client-ip=192.0.2.1;",
        "mx.google.com; dkim=pass header.i=@example.com; arc=pass (i=1 dkim=pass "
        "dkdomain=example.com); spf=softfail smtp.mailfrom=ann@example.com; "
        f"dmarc=pass {FROM_DOMAIN}",
    ),
    "gmail, list with arc": (
        "unknown",
        f"mx.google.com; dkim=pass header.i=@example.org; {ARC}; spf=pass "
        f"smtp.mailfrom=list@example.org; dmarc=fail (p=NONE arc=pass) {FROM_DOMAIN}",
    ),
    "gmail, arc for another domain": (
        "failed",
        f"mx.google.com; {ARC.replace('.com', '.net')}; dmarc=fail {FROM_DOMAIN}",
    ),
    "gmail, list without arc": (
        "failed",
        "mx.google.com; dkim=neutral (body hash did not verify) header.i=@example.com; "
        f"spf=pass smtp.mailfrom=list@example.org; dmarc=fail (p=NONE) {FROM_DOMAIN}",
    ),
    "microsoft, forwarded": (
        "passed",
        "spf=fail (sender IP is 192.0.2.1) smtp.mailfrom=example.net; dkim=pass (signature was "
        f"verified) header.d=example.com;dmarc=pass {MICROSOFT_DMARC}compauth=pass reason=100",
        "Received-SPF: Fail",
    ),
    "microsoft, best guess": (
        "passed",
        "spf=pass smtp.mailfrom=example.com; dkim=none (message not signed) header.d=none;"
        f"dmarc=bestguesspass {MICROSOFT_DMARC}compauth=pass reason=109",
    ),
    "microsoft, compauth": ("failed", MICROSOFT_UNALIGNED + "compauth=fail reason=001"),
    "microsoft, unaligned": ("unknown", MICROSOFT_UNALIGNED),
    "microsoft, softpass": ("unknown", MICROSOFT_UNALIGNED + "compauth=softpass reason=201"),
    "microsoft, none": ("unknown", MICROSOFT_UNALIGNED + "compauth=none reason=405"),
    "microsoft, arc": ("unknown", MICROSOFT_ARC + "compauth=pass reason=130"),
    "microsoft, other pass": ("failed", MICROSOFT_ARC + "compauth=pass reason=105"),
    "microsoft, encoded": ("failed", "=?utf-8?Q?spf=3Dnone;_dkim=3Dnone;compauth=3Dfail?="),
    "postfix milters": (
        "passed",
        "Received-SPF: Softfail (mailfrom) identity=mailfrom; client-ip=192.0.2.1; "
        "helo=example.net; envelope-from=ann@example.com; receiver=<UNKNOWN>",
        f"mx.example.org; dmarc=pass (p=none dis=none) {FROM_DOMAIN}",
        "mx.example.org; dkim=pass (2048-bit key; unprotected) header.d=example.com",
    ),
    "policyd-spf": ("failed", "Received-SPF: Fail (mailfrom) envelope-from=ann@example.com"),
    "policyd-spf, list": ("unknown", "Received-SPF: Fail (mailfrom) envelope-from=l@example.org"),
    "rspamd": (
        "failed",
        'mx.example.org; dkim=none; spf=pass smtp.mailfrom=x@example.net; dmarc=fail reason="SPF '
        f'not aligned (relaxed), No valid DKIM" {FROM_DOMAIN} (policy=none)',
    ),
    "fastmail": (
        "passed",
        "mx1.messagingengine.com; x-ptr=pass smtp.helo=example.net",
        "mx1.messagingengine.com; arc=none (no signatures found)",
        "mx1.messagingengine.com; dkim=pass header.d=example.com; dmarc=pass "
        f"policy.published-domain-policy=reject (p=reject,d=none,d.eval=none) {FROM_DOMAIN}",
    ),
    "yahoo": ("unknown", f"{YAHOO}unknown {FROM_DOMAIN};"),
    "yahoo, pass": ("passed", f"{YAHOO}pass(p=REJECT) {FROM_DOMAIN};"),
    "yahoo, success": ("passed", f"{YAHOO}success(p=REJECT) {FROM_DOMAIN};"),
    "icloud": (
        "passed",
        "bimi.icloud.com; bimi=none",
        f"dmarc.icloud.com; dmarc=pass {FROM_DOMAIN}",
        "dkim-verifier.icloud.com; dkim=pass header.d=example.com",
        "spf.icloud.com; spf=pass smtp.mailfrom=ann@example.com",
    ),
    "proton": (
        "failed",
        f"mail.protonmail.ch; dmarc=none (p=none dis=none) {FROM_DOMAIN}",
        "mail.protonmail.ch; spf=fail smtp.mailfrom=example.com",
        "mail.protonmail.ch; dkim=none",
    ),
    "spaces and comments": ("passed", "mx.example.org 1; DKIM (x) / 1 = Pass header.d=Example.com"),
    "quoted result": (
        "unknown",
        'mx.example.org; spf=pass smtp.mailfrom="; dmarc=pass "@a.example',
    ),
    "no field": ("unknown",),
}
FORGED_RESULTS = (
    f"spf=pass smtp.mailfrom=example.com; dkim=pass header.d=example.com; dmarc=pass {FROM_DOMAIN}"
)


def make_mail(fields, label="ham", number=0):
    header = "".join(
        f"{'' if field.startswith('Received') else AR}{field}\n" for field in fields
    ).encode()
    return header + b"From: ann@example.com\n" + make_message(label, number).split(b"\n", 1)[1]


def train_store(chaff, fields):
    for label in ("spam", "ham"):
        write_file(chaff.home / label, make_mbox(make_mail(fields, label, n) for n in range(1, 12)))
    chaff("train", "--spam", "spam", "--ham", "ham")


def get_state(chaff, fields, *arguments):
    return chaff.run_json("explain", *arguments, stdin=make_mail(fields))["authentication"]


def get_server_id(fields):
    first_word = next((f for f in fields if not f.startswith("Received")), "").split(";")[0]
    return "" if "=" in first_word else first_word.split(" ")[0]


@pytest.mark.parametrize("name", FORMS)
def test_a_learned_form_has_its_state_whatever_the_sender_adds(chaff, name):
    state, *fields = FORMS[name]
    train_store(chaff, fields)
    server_id = get_server_id(fields)
    assert get_state(chaff, fields) == state
    for forged_id in ("evil.example; ", "", f"{server_id}; "):
        assert get_state(chaff, [*fields, forged_id + FORGED_RESULTS]) == state


def test_no_pass_is_believed_until_the_server_is_known(chaff):
    train_store(chaff, ["Received: from a.example ([192.0.2.1]) by elsewhere.example;"])
    for name, (state, *fields) in FORMS.items():
        assert get_state(chaff, fields) == state.replace("passed", "unknown"), name


def test_only_a_configured_server_is_believed(chaff):
    train_store(chaff, [f"evil.example; {FORGED_RESULTS}"])
    for name, (state, *fields) in FORMS.items():
        if server_id := get_server_id(fields):
            arguments = ["--authserv-id", server_id.upper().removeprefix("BIMI.")]
            forged = f"evil.example; {FORGED_RESULTS}"
            assert get_state(chaff, [forged, *fields, forged], *arguments) == state, name
    assert get_state(chaff, [forged], "--authserv-id", "vil.example") == "unknown"


@pytest.mark.parametrize("arguments", [(), ("--authserv-id", "mx.example.org")])
def test_a_forged_field_with_the_servers_id_and_another_method_is_ignored(chaff, arguments):
    fields = ["mx.example.org; spf=fail smtp.mailfrom=example.com"]
    train_store(chaff, fields)
    for forged in ("dkim=pass header.d=example.com", ARC):
        assert get_state(chaff, [*fields, f"mx.example.org; {forged}"], *arguments) == "failed"


def test_a_field_that_only_signed_mail_has_excuses_a_failure(chaff):
    fields = ["mx.example.org; spf=fail", "mx.example.org; dkim=pass header.d=example.com"]
    train_store(chaff, fields)
    unsigned = make_mbox(make_mail(fields[:1], "ham", n) for n in range(20, 28))
    chaff("train", "--ham", write_file(chaff.home / "unsigned", unsigned))
    assert (get_state(chaff, fields), get_state(chaff, fields[:1])) == ("unknown", "failed")


def test_a_rescue_uses_all_of_the_servers_fields(chaff):
    fields = ["mx.example.org; spf=fail", "mx.example.org; dmarc=pass"]
    train_store(chaff, fields)
    chaff("train", "--ham", "-", stdin=make_mail(fields, "spam", 1))
    assert chaff.run_json("stats")["correspondents"] == 1


def test_spam_cannot_teach_a_servers_form(chaff):
    train_store(chaff, [])
    forged = [f"evil.example; {FORGED_RESULTS}"]
    spam = make_mbox(make_mail(forged, "spam", n) for n in range(100, 400))
    chaff("train", "--spam", write_file(chaff.home / "forged", spam))
    assert get_state(chaff, forged) == "unknown"
