import pytest

from support import create_maildir, make_message, write_file


@pytest.fixture
def maildir_root(chaff):
    create_maildir(chaff.home / "Maildir")
    return chaff.home / "Maildir"


def run_sync(chaff, *arguments):
    report = chaff.run_json("sync", "Maildir", *arguments)
    return report["new"], report["corrected"], report["waiting"]


def get_folder_roles(chaff, *arguments):
    lines = chaff.run_json_lines("sync", "--dry-run", "Maildir", *arguments)
    return {line["folder"]: line["role"] for line in lines if "folder" in line}


def test_folders_have_default_roles(chaff, maildir_root):
    expected = {
        ".Junk": "spam",
        ".Junk.2024": "spam",
        ".INBOX.spam": "spam",
        "[Gmail]/Spam": "spam",
        ".Junk E-mail": "spam",
        ".Courrier ind&AOk-sirable": "spam",
        ".&BCEEPwQwBDw-": "spam",
        ".迷惑メール": "spam",
        "account/Junk": "spam",
        ".Trash": "neither",
        ".Trash.Junk": "neither",
        ".Entwürfe": "neither",
        ".Gelöschte Elemente": "neither",
        ".Junk.Unsure": "neither",
        ".Lists.Spam": "neither",
        ".Junk.Not spam": "ham",
        ".Sent": "ham",
        ".Spamalot": "ham",
        ".Spam-2024": "neither",
        "work": "ham",
        "work/.Junk": "spam",
    }
    for number, folder in enumerate(expected):
        create_maildir(maildir_root / folder, [make_message("ham", number)])
    lines = chaff.run_json_lines("sync", "--dry-run", "Maildir")
    actual = {line["source"].split("/cur/")[0]: line["label"] for line in lines if "source" in line}
    assert {name: actual.get(f"Maildir/{name}", "neither") for name in expected} == expected
    assert not chaff.db.exists()


def test_root_folder_role_applies_to_subfolders(chaff):
    for folder in ("Junk", "Junk/2020"):
        create_maildir(chaff.home / folder, [make_message("spam", len(folder))])
    assert chaff.run_json("sync", "Junk/")["spam_messages"] == 2


def test_forgotten_mail_is_learned_again_only_if_reread(chaff, maildir_root):
    create_maildir(maildir_root, [make_message("ham", 1)])
    run_sync(chaff)
    chaff("forget", maildir_root)
    assert run_sync(chaff) == (0, 0, 0)
    assert run_sync(chaff, "--reread") == (1, 0, 0)


def test_roles_can_be_set_in_the_config(chaff, maildir_root):
    for folder in (".Rubbish.Old", ".Junk", ".Lists.A", ".Lists.B"):
        create_maildir(maildir_root / folder)
    chaff.write_config("spam-folder = rubbish\nignore-folder = Lists\nham-folder = .Lists.B\n")
    assert get_folder_roles(chaff) == {
        "INBOX": "ham",
        "Junk": "spam",
        "Lists/A": "neither",
        "Lists/B": "ham",
        "Rubbish/Old": "spam",
    }


def test_move_relabels_and_deletion_keeps_the_record(chaff, maildir_root):
    first, second, third = create_maildir(maildir_root, [make_message("ham", n) for n in range(3)])
    create_maildir(maildir_root / ".Junk")
    create_maildir(maildir_root / ".Trash")
    assert run_sync(chaff) == (3, 0, 0)
    moved = first.rename(maildir_root / ".Junk/cur/other-name:2,S")
    second.unlink()
    third.rename(maildir_root / ".Trash/cur" / third.name)
    assert run_sync(chaff) == (0, 1, 0)
    assert chaff.get_message_counts() == (1, 2)
    moved.rename(first)
    assert run_sync(chaff) == (0, 1, 0)
    assert chaff.get_message_counts() == (0, 3)


def test_keywords_do_not_override_the_folder_role(chaff, maildir_root):
    write_file(maildir_root / "dovecot-keywords", "0 $Forwarded\n1 $Junk\n")
    create_maildir(maildir_root, [make_message("spam", 1)], flags="ab")
    create_maildir(
        maildir_root / ".Junk", [make_message("ham", 1), make_message("ham", 2)], flags="a"
    )
    write_file(maildir_root / ".Junk/dovecot-keywords", "0 NonJunk\n")
    assert run_sync(chaff) == (2, 0, 0)
    assert chaff.get_message_counts() == (2, 0)


def test_unchanged_maildir_is_not_read_and_prints_nothing(chaff, maildir_root):
    files = create_maildir(maildir_root, [make_message("ham", 1)]) + create_maildir(
        maildir_root / ".Junk", [make_message("spam", 1)], ""
    )
    run_sync(chaff)
    for path in files:
        path.write_bytes(b"\xff\xfe would be rejected, if it were opened")
    files[0].rename(f"{files[0]}P")
    result = chaff("sync", "Maildir")
    assert result.stdout + result.stderr == b""


def test_directory_that_is_not_a_maildir_is_rejected(chaff):
    write_file(chaff.home / "plain/1.eml", make_message("ham", 1))
    chaff.assert_fails("sync", "plain", expected_message="plain: is not a Maildir")
    chaff.assert_fails("sync", expected_message="needs a MAILDIR", status=64)
