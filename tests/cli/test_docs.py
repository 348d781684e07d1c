"""Runs the commands and recipes of the documentation verbatim."""

import os
import re
import shutil

import pytest

from docs import DOC_BLOCKS, find_requested_blocks, get_doc_block, run_shell_script
from support import (
    DATA_DIRECTORY,
    HAM,
    REPOSITORY_ROOT,
    SPAM,
    create_maildir,
    read_sample_messages,
    require_programs,
    write_file,
)


def populate_maildirs(inbox, junk):
    for label, folder in (("ham", inbox), ("spam", junk)):
        create_maildir(folder, read_sample_messages(label))


@pytest.fixture
def user_chaff(chaff):
    populate_maildirs(chaff.home / "Maildir", chaff.home / "Maildir/.Junk")
    assert "ready" in run_shell_script(chaff, get_doc_block("first-training"))
    return chaff


def test_demo_scans_the_sample(chaff):
    # The demo runs CMake. A different CMake from the caller's would rebuild everything.
    script = f"{REPOSITORY_ROOT}/scripts/demo"
    output = run_shell_script(chaff, script, search_path=os.environ["PATH"])
    verdicts = re.findall(r"(?m)^(\w+)\t", output)
    assert verdicts == ["spam"] * 3 + ["ham"] * 3


@require_programs("procmail", "maildrop")
@pytest.mark.parametrize(
    "name, command",
    [("procmailrc", "procmail -m -p HOME=$HOME ./recipe"), ("mailfilter", "maildrop ./recipe")],
)
def test_delivery_agents_deliver_spam_to_junk(user_chaff, name, command):
    # procmail and maildrop reset HOME and PATH to the account's defaults.
    variables = f'HOME="{user_chaff.home}"\nPATH="{user_chaff.build_directory}:/usr/bin:/bin"\n'
    recipe = variables + get_doc_block(name, {"/usr/local/bin": user_chaff.build_directory})
    write_file(user_chaff.home / "recipe", recipe).chmod(0o600)
    for mail, folder in ((SPAM, "Maildir/.Junk"), (HAM, "Maildir")):
        run_shell_script(user_chaff, command, mail)
        (delivered,) = (user_chaff.home / folder / "new").iterdir()
        assert mail in delivered.read_bytes()


@pytest.mark.parametrize(
    "name, expected_output",
    [
        ("eval", "(1-ROCA)%"),
        ("sync", "would learn 0"),
        ("move", "ham\t"),
        ("maintenance", "restored 24"),
        ("sent", "0 forgotten"),
    ],
)
def test_documented_commands_succeed(user_chaff, name, expected_output):
    user_chaff.write_config(get_doc_block("config") + get_doc_block("lists"))
    create_maildir(user_chaff.home / "Maildir/.Sent")
    assert expected_output in run_shell_script(user_chaff, get_doc_block(name))


@pytest.mark.parametrize("has_mail", [False, True])
def test_setup_without_sorted_mail(chaff, has_mail):
    inbox = chaff.home / "Maildir"
    if has_mail:
        create_maildir(inbox, read_sample_messages("ham") + read_sample_messages("spam"))
    assert "10 more spam" in " ".join(
        run_shell_script(chaff, get_doc_block("no-sorted-mail")).split()
    )
    assert chaff("filter", stdin=SPAM).stdout.startswith(b"X-Chaff: unsure")
    if not has_mail:
        create_maildir(inbox, read_sample_messages("ham") + read_sample_messages("spam"))
    for path in inbox.glob("cur/*"):
        if path.read_bytes() in read_sample_messages("spam"):
            path.rename(inbox / ".Junk/cur" / path.name)
    chaff("sync", inbox)
    assert chaff("filter", stdin=SPAM).stdout.startswith(b"X-Chaff: spam")
    assert chaff("filter", stdin=HAM).stdout.startswith(b"X-Chaff: ham")


def test_stolen_car_example(chaff):
    shutil.copy(DATA_DIRECTORY / "textbook/cars.csv", chaff.home)
    assert re.search(r"posterior +0.25 +0.75", run_shell_script(chaff, get_doc_block("cars")))


@require_programs("mbsync", "mutt", "notmuch", "script")
def test_mbsync_with_mutt_and_notmuch(chaff):
    remote_directory, local_directory = chaff.home / "server", chaff.home / "Mail"
    populate_maildirs(remote_directory / "INBOX", remote_directory / "Junk")
    write_file(remote_directory / "INBOX/new/1.new.host", SPAM)
    local_directory.mkdir()
    stores = (
        f"MaildirStore {name}\nPath {path}/\nInbox {path}/INBOX\n\n"
        for name, path in (("far", remote_directory), ("near", local_directory))
    )
    write_file(
        chaff.home / ".mbsyncrc",
        "".join(stores) + "Channel all\nFar :far:\nNear :near:\n"
        "Patterns *\nCreate Both\nSyncState *\n" + get_doc_block("mbsyncrc"),
    )
    write_file(chaff.home / ".notmuch-config", f"[database]\npath={local_directory}\n")
    run_shell_script(chaff, "mbsync --all")
    assert run_shell_script(chaff, "exec 2>&1\n" + get_doc_block("mbsync")) == ""
    run_shell_script(chaff, get_doc_block("notmuch"))
    assert not list(remote_directory.glob("INBOX/new/*"))
    assert len(list(remote_directory.glob("Junk/*/[0-9]*"))) == 25
    assert run_shell_script(chaff, "notmuch count tag:spam") == "25\n"

    write_file(chaff.home / ".muttrc", get_doc_block("muttrc") + "set noconfirmappend delete\n")
    mutt_command = "stty rows 24 cols 80; mutt -f =INBOX -e 'push S<exit>'"
    run_shell_script(chaff, f'TERM=xterm script -qec "{mutt_command}" /dev/null')
    assert chaff.run_json("sync", local_directory)["corrected"] == 1


def test_every_marked_block_is_used_by_a_test():
    paths = (REPOSITORY_ROOT / "tests/cli").glob("*.py")
    requested = {name for path in paths for name in find_requested_blocks(path.read_text())}
    assert requested == set(DOC_BLOCKS)


def test_block_scan_ignores_strings_that_are_not_block_names():
    source = """
@pytest.mark.parametrize("command, name", [("eval", "first"), ("train", "second")])
def test_example(chaff, command, name):
    chaff("sync", get_doc_block(name), get_doc_block("third", {"old": "new"}))
"""
    assert set(find_requested_blocks(source)) == {"first", "second", "third"}
