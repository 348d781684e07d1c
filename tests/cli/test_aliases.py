"""A bare login and an alias use the store of their owner."""

import pytest

from server import Server, wait_until
from support import HAM, RELEASE_0_2_DATA, SPAM, create_maildir, execute_sql, write_file

ALIASES = """# Comment
Info@Example.org  sales   # A chain.
sales@example.org
  # A comment within an entry.
\tPAT@example.org,
team@example.org  pat@example.org, sam@example.org
pat+sam@example.org  sam@example.org
@example.com  pat
@example.net  @example.org
"""
PAT = "pat@example.org"
OPTIONS = ("--users", "users", "--default-domain", "example.org", "--aliases", "virtual")


@pytest.fixture(autouse=True)
def aliases_file(chaff):
    return write_file(chaff.home / "virtual", ALIASES)


def get_store_path(chaff, user, options=OPTIONS):
    output = chaff(*options, "--store-of", user, program="chaffd").stdout
    return chaff.home / output.decode().strip()


def create_store(chaff, name):
    path = get_store_path(chaff, name, OPTIONS[:2])
    chaff("train", "--db", path, "--ham", "-", stdin=HAM)
    return path


@pytest.mark.parametrize(
    "encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_names_resolve_to_their_owner(chaff, aliases_file, encoding, newline):
    aliases_file.write_text(ALIASES, encoding, newline=newline)
    expected_owners = {
        **dict.fromkeys(
            ["Pat", "<INFO+x@example.org>", "any@example.com", "info@example.net"], PAT
        ),
        "team": "team@example.org",
        "pat+sam@example.org": "sam@example.org",
    }
    for name, owner in expected_owners.items():
        assert get_store_path(chaff, name) == get_store_path(chaff, owner, OPTIONS[:2]), name


@pytest.mark.parametrize(
    "text", ["a b\nb a\n", "a " + ",".join(f"u{n}" for n in range(1001))], ids=["loop", "limit"]
)
def test_unresolvable_alias_is_ignored_with_a_warning(chaff, aliases_file, text):
    aliases_file.write_text(text)
    assert (
        b"virtual:1: alias a is ignored"
        in chaff(*OPTIONS, "--store-of", "a", program="chaffd").stderr
    )


@pytest.mark.parametrize("line", ["info", "info: pat", "/.*/ pat", " info pat", "a\xa0b c"])
def test_invalid_entry_is_reported_with_its_line(chaff, aliases_file, line):
    write_file(aliases_file, f"\n{line}\n")
    chaff.assert_fails("stats", "--user", "a", *OPTIONS, expected_message="virtual:2:", status=78)


def test_existing_store_is_used_or_reported(sample_trained_chaff):
    chaff = sample_trained_chaff
    login_store = create_store(chaff, "pat")
    assert get_store_path(chaff, "info") == login_store
    create_maildir(chaff.home / "mail/pat", [SPAM])
    chaff("sync-all", *OPTIONS, "--maildirs", "mail/%u")
    assert list(chaff.home.glob("users/*.db")) == [login_store]
    create_store(chaff, PAT)
    for command in ("stats", "explain"):
        assert (
            login_store.name
            in chaff(command, "--user", "info", *OPTIONS, stdin=HAM).stderr.decode()
        )
    with Server(chaff, *OPTIONS) as server:
        server.check_message(HAM, "pat")
    assert login_store.name in server.log_path.read_text()


def test_catch_all_does_not_apply_to_a_user_with_a_store(chaff):
    assert create_store(chaff, "sam@example.com") == get_store_path(chaff, "sam@example.com")


def test_reject_cutoff_consults_the_owners_of_an_alias(sample_trained_chaff):
    with Server(
        sample_trained_chaff, *OPTIONS, "--reject-cutoff", 0.995
    ).enable_learning() as server:
        assert server.learn_message("ham", SPAM, "pat") == 200
        for name, expected_reply in {"sam": b"y", "pat": b"c", "info": b"c", "team": b"c"}.items():
            assert (
                server.run_milter_session(SPAM, [f"{name}@example.org"])[-1][:1] == expected_reply
            )


def test_remove_user_removes_every_store_of_the_user(chaff):
    stores = {
        name: create_store(chaff, name) for name in (PAT, "pat", "info@example.org", "team", "sam")
    }
    chaff.assert_fails(
        "remove-user", "sales", *OPTIONS, expected_message=f"alias of {PAT}", status=67
    )
    assert stores["team"].name in chaff("remove-user", "pat", *OPTIONS).stderr.decode()
    assert set(chaff.home.glob("users/*.db")) == {stores["team"], stores["sam"]}


def test_remove_user_names_the_store_of_a_bare_login(chaff):
    login_store, _ = create_store(chaff, "pat"), create_store(chaff, PAT)
    assert login_store.name in chaff("remove-user", PAT, "--users", "users").stderr.decode()
    assert login_store.exists()


def test_erasure_does_not_reuse_an_outbox_id(chaff):
    path = write_file(get_store_path(chaff, PAT), (RELEASE_0_2_DATA / "member.db").read_bytes())
    ((last_id,),) = execute_sql(path, "SELECT max(id) FROM outbox")
    chaff("remove-user", PAT, *OPTIONS)
    ((erasure_id,),) = execute_sql(path, "SELECT id FROM outbox")
    assert erasure_id > last_id


@pytest.mark.parametrize("entry", ["@example.org pat", "sam pat"], ids=["catch-all", "forward"])
def test_each_maildir_has_its_own_store(chaff, aliases_file, entry):
    aliases_file.write_text(entry)
    create_maildir(chaff.home / "mail/pat", [HAM])
    create_maildir(chaff.home / "mail/sam", [SPAM])
    chaff("sync-all", *OPTIONS, "--maildirs", "mail/%u")
    for user in ("pat", "sam"):
        assert chaff.get_message_counts("--user", user, *OPTIONS) == (0, 1)


def test_remove_user_leaves_a_mailbox_that_forwards_to_the_user(chaff, aliases_file):
    create_maildir(chaff.home / "mail/sam", [SPAM])
    chaff("sync-all", *OPTIONS, "--maildirs", "mail/%u")
    sam_store = get_store_path(chaff, "sam")
    aliases_file.write_text("sam pat")
    assert get_store_path(chaff, "pat") != sam_store
    create_store(chaff, PAT)
    stderr = chaff("remove-user", "pat", *OPTIONS).stderr.decode()
    assert f"removed the store of {PAT}" in stderr and "left the store of sam@" in stderr
    assert sam_store.exists() and chaff.get_message_counts() == (0, 1)


def test_authenticated_login_is_a_mailbox(sample_trained_chaff):
    chaff = sample_trained_chaff
    own_store = get_store_path(chaff, "sales@example.org", OPTIONS[:2])
    with Server(chaff, *OPTIONS) as server:
        server.run_milter_session(HAM, ["friend@example.com"], login="sales")
        wait_until(lambda: own_store.exists())
    assert get_store_path(chaff, "sales") == own_store
    assert not get_store_path(chaff, PAT).exists()
