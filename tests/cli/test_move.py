import os

import pytest

from support import HAM, SPAM, create_maildir, make_mbox, write_file


def read_directory_tree(root):
    return {
        str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def test_spam_moves_between_maildirs_with_its_flags(sample_trained_chaff):
    root = sample_trained_chaff.home / "Maildir"
    create_maildir(root, [HAM])
    write_file(root / "cur/1.host,S=9,U=7:2,PS", SPAM)
    write_file(root / "new/2.host", SPAM)
    create_maildir(root / ".Trash", [SPAM])
    before = read_directory_tree(root)
    dry_run_output = sample_trained_chaff(
        "scan", root, "--move-spam", root / ".Junk", "--dry-run"
    ).stderr
    assert b"would move 2" in dry_run_output
    assert not (root / ".Junk").exists()
    assert read_directory_tree(root) == before
    for _ in range(2):
        sample_trained_chaff("scan", root, "--move-spam", root / ".Junk")
        assert read_directory_tree(root) == {
            "cur/0.Maildir.host:2,S": HAM,
            ".Trash/cur/0.Trash.host:2,S": SPAM,
            ".Junk/cur/1.host,S=9:2,PS": SPAM,
            ".Junk/new/2.host": SPAM,
        }


def test_a_quiet_scan_prints_nothing_about_skipped_files(sample_trained_chaff):
    root = sample_trained_chaff.home / "Maildir"
    create_maildir(root, [SPAM], flags="F")
    write_file(root / "dovecot-keywords", "0 NonJunk\n")
    assert sample_trained_chaff("scan", "-q", root, "--move-spam", root / ".Junk").stderr == b""


def test_keywords_are_remapped(sample_trained_chaff):
    root = sample_trained_chaff.home / "Maildir"
    create_maildir(root, [SPAM], flags="a")
    create_maildir(root, [SPAM], flags="b", first_number=1)
    create_maildir(root / ".Junk")
    write_file(root / "dovecot-keywords", "0 $Forwarded\n1 NonJunk\n")
    write_file(root / ".Junk/dovecot-keywords", "0 NonJunk\n2 $Forwarded\n")
    sample_trained_chaff("scan", root, "--move-spam", root / ".Junk")
    assert sorted(os.listdir(root / ".Junk/cur")) == ["0.Maildir.host:2,c", "1.Maildir.host:2,a"]


def test_keyword_missing_from_destination_is_added(sample_trained_chaff):
    root = sample_trained_chaff.home / "Maildir"
    create_maildir(root, [SPAM], flags="Sab")
    create_maildir(root / ".Junk")
    write_file(root / "dovecot-keywords", "0 Work\n1 Later\n")
    keywords = write_file(root / ".Junk/dovecot-keywords", "0 $Junk\n")
    sample_trained_chaff("scan", root, "--move-spam", root / ".Junk", "--dry-run")
    assert keywords.read_text() == "0 $Junk\n"
    sample_trained_chaff("scan", root, "--move-spam", root / ".Junk")
    assert os.listdir(root / ".Junk/cur") == ["0.Maildir.host:2,Sbc"]
    assert keywords.read_text() == "0 $Junk\n1 Work\n2 Later\n"


def test_no_file_is_overwritten(sample_trained_chaff):
    for name in ("in/a/m.eml", "in/b/m.eml"):
        write_file(sample_trained_chaff.home / name, SPAM)
    write_file(sample_trained_chaff.home / "out/m.eml", HAM)
    sample_trained_chaff("scan", "in", "--move-spam", "out")
    assert read_directory_tree(sample_trained_chaff.home / "out") == {
        "m.eml": HAM,
        "m-1.eml": SPAM,
        "m-2.eml": SPAM,
    }


def test_move_to_another_file_system_preserves_mtime_and_resumes(
    sample_trained_chaff, other_file_system_directory
):
    source = write_file(sample_trained_chaff.home / "in/m.eml", SPAM)
    for _ in range(2):
        os.utime(write_file(source, SPAM), (1000, 1000))
        sample_trained_chaff("scan", "in", "--move-spam", other_file_system_directory)
        assert read_directory_tree(other_file_system_directory) == {"m.eml": SPAM}
        assert not source.exists()
    assert (other_file_system_directory / "m.eml").stat().st_mtime == 1000


def test_mbox_is_never_rewritten(sample_trained_chaff):
    for contents in (make_mbox([SPAM]), make_mbox([SPAM, HAM])):
        mbox_path = write_file(sample_trained_chaff.home / "inbox", contents)
        assert (
            b"never rewritten"
            in sample_trained_chaff("scan", mbox_path, "--move-spam", "out").stderr
        )
        assert mbox_path.read_bytes() == contents
    write_file(sample_trained_chaff.home / "mail/inbox", make_mbox([SPAM]))
    assert b"moved 0" in sample_trained_chaff("scan", "mail", "--move-spam", "out").stderr
    sample_trained_chaff.assert_fails(
        "scan", "inbox", "--move-spam", mbox_path, expected_message="not a directory", status=64
    )


def test_undertrained_store_moves_nothing(chaff):
    chaff("train", "--ham", "-", stdin=HAM)
    source = write_file(chaff.home / "in/m.eml", HAM)
    chaff("scan", "in", "--move-unsure", "out")
    assert source.exists()
    chaff("scan", "in", "--move-spam", "out", "--spam-cutoff", 0)
    assert source.exists()


def test_mail_sorted_by_the_user_is_not_moved(sample_trained_chaff):
    root = sample_trained_chaff.home / "Maildir"
    for folder in ("Junk/2020", "Trash/old", "Sent", "Keep", "INBOX", "Junk"):
        create_maildir(root / folder, [SPAM] * (folder != "Junk"))
    sample_trained_chaff("scan", root, "--move-spam", root / "Junk/cur", "--ignore-folder", "Keep")
    assert os.listdir(root / "Junk/cur") == ["0.INBOX.host:2,S"]


def test_mail_moved_out_of_junk_is_not_moved_again(sample_trained_chaff):
    root = sample_trained_chaff.home / "Maildir"
    (path,) = create_maildir(root, [SPAM])
    sample_trained_chaff("scan", root, "--move-spam", root / ".Junk")
    next(root.glob(".Junk/cur/*")).rename(path)
    if "user.chaff.moved" not in os.listxattr(path):
        pytest.skip("the file system has no extended attributes")
    sample_trained_chaff("scan", root, "--move-spam", root / ".Junk")
    assert path.exists()
