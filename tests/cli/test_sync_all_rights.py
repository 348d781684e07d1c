"""What `sync-all`, run as root, may read in Maildirs that other accounts control."""

import os
import pwd
import stat
import subprocess

import pytest

from server import requires_root, requires_servers
from support import Chaff, create_maildir, make_message, write_file

pytestmark = [requires_servers, requires_root]
SITE_ARGUMENTS = ("--users", "users", "--maildirs", "mail/%u/Maildir")


@pytest.fixture(scope="module")
def accounts():
    """Two unprivileged accounts, which exist only for these tests."""
    names = [f"chaff-test-{os.getpid()}-{suffix}" for suffix in "ab"]
    try:
        for name in names:
            subprocess.run(["/usr/sbin/useradd", "--system", "--user-group", name], check=True)
        yield [pwd.getpwnam(name) for name in names]
    finally:
        for name in names:
            subprocess.run(["/usr/sbin/userdel", name], check=False)


@pytest.fixture
def chaff(world_readable_directory):
    """A runner whose users "kim" and "pat" have 2 and 5 ham messages. Kim's are synced first."""
    runner = Chaff(world_readable_directory)
    for user, numbers in (("kim", range(2)), ("pat", range(10, 15))):
        create_maildir(get_maildir(runner, user), [make_message("ham", n) for n in numbers])
    return runner


def get_maildir(chaff, user):
    return chaff.home / "mail" / user / "Maildir"


def set_owners(chaff, accounts):
    for user, account in zip(("kim", "pat"), accounts):
        home = get_maildir(chaff, user).parent
        subprocess.run(["chown", "-hR", f"{account.pw_uid}:{account.pw_gid}", home], check=True)
        home.chmod(0o700)


def get_ham_counts(chaff):
    results = [
        chaff("stats", "--users", "users", "--user", user, status=None) for user in ("kim", "pat")
    ]
    return [
        chaff.get_message_counts(*result.args[1:])[1] if result.returncode == 0 else 0
        for result in results
    ]


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("is_absolute", [False, True])
@pytest.mark.parametrize(
    "link_name, target_name, expected_count",
    [
        ("Maildir/cur/9:2,S", "Maildir/cur/0.Maildir.host:2,S", 2),
        ("Maildir/.Archive", "Maildir", 2),
        ("Maildir/cur", "Maildir/cur", 0),
        ("Maildir", "Maildir", 0),
    ],
)
def test_link_to_another_users_mail_is_not_followed(
    chaff, accounts, is_shared, is_absolute, link_name, target_name, expected_count
):
    link, target = chaff.home / "mail/kim" / link_name, chaff.home / "mail/pat" / target_name
    if link.exists():
        link.rename(chaff.home / "replaced")
    link.symlink_to(target if is_absolute else os.path.relpath(target, link.parent))
    set_owners(chaff, accounts[:1] * 2 if is_shared else accounts)
    result = chaff("sync-all", *SITE_ARGUMENTS, status=77 if link_name == "Maildir" else 0)
    assert f"mail/kim/{link_name}".encode() in result.stderr
    assert get_ham_counts(chaff) == [expected_count, 5]


@pytest.mark.parametrize("is_roots_link", [False, True])
def test_links_to_the_users_own_mail_are_followed(chaff, accounts, is_roots_link):
    maildir = get_maildir(chaff, "kim")
    maildir.symlink_to(maildir.rename(maildir.with_name("moved")))
    write_file(maildir / "tmp/message", make_message("ham", 3))
    (maildir / "cur/3:2,S").symlink_to("../tmp/message")
    set_owners(chaff, accounts[:1] * 2 if is_roots_link else accounts)
    if is_roots_link:
        os.lchown(maildir, 0, 0)
    chaff("sync-all", *SITE_ARGUMENTS)
    assert get_ham_counts(chaff) == [3, 5]
    assert {path.stat().st_uid for path in chaff.home.glob("users/*")} == {0}


def test_file_that_the_owner_cannot_read_is_not_learned(chaff, accounts):
    set_owners(chaff, accounts)
    maildir, group_id = get_maildir(chaff, "kim"), accounts[1].pw_gid
    message = get_maildir(chaff, "pat") / "cur/0.Maildir.host:2,S"
    message.chmod(0o640)
    os.link(message, maildir / "cur/9:2,S")
    os.chown(maildir, -1, group_id)
    result = chaff("sync-all", *SITE_ARGUMENTS, status=77, extra_groups=[group_id])
    assert b"9:2,S: Permission denied" in result.stderr
    assert get_ham_counts(chaff) == [2, 5]


def test_special_files_are_skipped(chaff, accounts):
    maildir = get_maildir(chaff, "kim")
    for name in ("dovecot-keywords", "cur/8:2,S"):
        os.mkfifo(maildir / name)
    os.mknod(maildir / "cur/9:2,S", stat.S_IFSOCK)
    (maildir / "cur/10:2,S").symlink_to("/dev/zero")
    set_owners(chaff, accounts)
    chaff("sync-all", *SITE_ARGUMENTS)
    assert get_ham_counts(chaff) == [2, 5]


def test_oversized_keyword_file_affects_only_its_folder(chaff, accounts):
    os.truncate(write_file(get_maildir(chaff, "kim") / "dovecot-keywords", ""), 1 << 32)
    set_owners(chaff, accounts)
    result = chaff("sync-all", *SITE_ARGUMENTS, status=65)
    assert b"size of 4294967296 bytes exceeds the limit of 65536" in result.stderr
    assert get_ham_counts(chaff) == [0, 5]
