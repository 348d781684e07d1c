import gzip
import os
import resource
import subprocess

import pytest

from support import Chaff, create_maildir, make_mbox, make_message, require_programs, write_file

pytestmark = require_programs("zstd")
MESSAGES = [
    make_message("ham", 0),
    make_message("ham", 1) + b"\nFrom here on\n>From there\n",
    make_message("ham", 2),
]
FORWARDED = make_message("ham", 3) + b"\n" + make_mbox([make_message("ham", 4)])


def compress_zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


def join_with_separators(separator, messages=MESSAGES):
    return b"".join(separator + message + b"\n" for message in messages)


FILE_FORMATS = {
    "mboxrd": lambda: make_mbox(MESSAGES),
    "unquoted": lambda: join_with_separators(b"From a@b Mon Jan  1 00:00:00 2024\n"),
    "crlf-and-bom": lambda: b"\xef\xbb\xbf\r\n" + make_mbox(MESSAGES).replace(b"\n", b"\r\n"),
    "thunderbird": lambda: join_with_separators(b"From \nX-Mozilla-Status: 0001\n")
    + join_with_separators(
        b"From - Mon Jan 01 00:00:00 2024\nX-Mozilla-Status: 0009\n", [FORWARDED[:99]]
    ),
    "takeout": lambda: join_with_separators(
        b"From 17@xxx Mon Jan 01 00:00:00 +0000 2024\nX-GM-THRID: 17\nX-Gmail-Labels: Inbox\n"
    ),
    "gzip": lambda: gzip.compress(make_mbox(MESSAGES[:1])) + gzip.compress(make_mbox(MESSAGES[1:])),
    "zstd": lambda: compress_zstd(make_mbox(MESSAGES)),
}

DIRECTORY_LAYOUTS = {
    "maildir++": ["cur/1:2,S", "new/2", ".Lists.a/cur/3:2,"],
    "nested": ["INBOX/cur/1", "INBOX/sub/cur/2", "a/b/cur/3"],
    "mh": ["inbox/1", "inbox/2", "inbox/10"],
    "eml": ["a.eml", "b/B.EML", "b/c.eml"],
}
NON_MAIL_FILES = [
    "dovecot-uidlist",
    "dovecot.index.log",
    ".mh_sequences",
    "Inbox.msf",
    "subscriptions",
    ".notmuch/xapian/flintlock",
]


def assert_contains_messages(chaff, source):
    for number, message in enumerate(MESSAGES):
        write_file(chaff.home / f"plain/{number}", message)
    report = chaff.run_json("train", "--ham", "plain", source)
    assert (report["new"], report["already_known"]) == (3, 3)


@pytest.mark.parametrize("format_name", FILE_FORMATS)
def test_message_digest_is_the_same_in_every_file_format(chaff, format_name):
    assert_contains_messages(chaff, write_file(chaff.home / "box", FILE_FORMATS[format_name]()))


@pytest.mark.parametrize("format_name", DIRECTORY_LAYOUTS)
def test_message_digest_is_the_same_in_every_directory_layout(chaff, format_name):
    for name, message in zip(DIRECTORY_LAYOUTS[format_name], MESSAGES):
        write_file(chaff.home / "tree" / name, message)
    for name in NON_MAIL_FILES:
        write_file(chaff.home / "tree" / name, "3 V1 N4\n")
    write_file(chaff.home / "tree/picture.png", b"\x89PNG\r\n\x1a\n\0\0")
    (chaff.home / "tree/loop").symlink_to(".")
    os.mkfifo(chaff.home / "tree/pipe")
    assert_contains_messages(chaff, "tree")
    assert chaff("scan", "-v", "tree").stderr.count(b"skipped") == len(NON_MAIL_FILES) + 2


def test_apple_mail_is_unwrapped(chaff):
    for number, message in enumerate(MESSAGES):
        write_file(
            chaff.home / f"A.mbox/Data/Messages/{number}.emlx",
            b"%-10d\n%s<?xml version='1.0'?>\n<plist></plist>\n" % (len(message), message),
        )
    write_file(chaff.home / "A.mbox/Data/Attachments/1/notes.txt", "not a message")
    assert_contains_messages(chaff, "A.mbox")


def test_embedded_mbox_does_not_split_a_message(sample_trained_chaff):
    header, body = FORWARDED.split(b"\n\n", 1)
    with_content_length = b"%s\nContent-Length: %d\n\n%s" % (header, len(body), body)
    separator = b"From a@b Mon Jan  1 00:00:00 2024\n"
    write_file(
        sample_trained_chaff.home / "mboxcl2",
        join_with_separators(separator, [with_content_length, MESSAGES[0]]),
    )
    create_maildir(sample_trained_chaff.home / "Maildir", [separator + FORWARDED])
    write_file(sample_trained_chaff.home / "Maildir/tmp/undelivered", MESSAGES[0])
    assert [
        line["source"] for line in sample_trained_chaff.run_json_lines("scan", "mboxcl2", "Maildir")
    ] == ["mboxcl2:1", "mboxcl2:2", "Maildir/cur/0.Maildir.host:2,S"]


def test_one_mbox_message_can_be_selected_by_number(sample_trained_chaff):
    write_file(sample_trained_chaff.home / "mail/Subscriptions", make_mbox(MESSAGES))
    second = sample_trained_chaff.run_json_lines("scan", "mail")[1]
    assert sample_trained_chaff.run_json("classify", second["source"]) == second
    sample_trained_chaff.assert_fails(
        "classify", "mail/Subscriptions", expected_message="select one"
    )
    sample_trained_chaff.assert_fails(
        "scan", "mail/Subscriptions:4", expected_message="only 3 messages", status=66
    )
    assert b"/dev/stdin" in sample_trained_chaff("scan", "-", stdin=make_mbox(MESSAGES)).stderr


@pytest.mark.parametrize(
    "contents, expected_message",
    [
        (b"\1\1\1\1\n" + MESSAGES[0], "MMDF"),
        (MESSAGES[0].replace(b"\n", b"\r"), "bare CR"),
        (MESSAGES[0].decode().encode("utf-16"), "UTF-16"),
        (b"PK\3\4", "a zip archive"),
    ],
)
def test_unsupported_file_format_is_rejected(chaff, contents, expected_message):
    chaff.assert_fails(
        "train",
        "--ham",
        write_file(chaff.home / "file", contents),
        expected_message=expected_message,
    )


def test_maildir_junk_and_trash_are_not_learned_as_ham(chaff):
    for folder, message in zip((".", ".Junk", ".Trash"), MESSAGES):
        create_maildir(chaff.home / "Maildir" / folder, [message])
    assert b"skipped" in chaff("train", "--spam", "Maildir/.Junk", "--ham", "Maildir").stderr
    assert chaff.get_message_counts() == (1, 1)


def test_index_accepts_bom_crlf_and_mixed_case(chaff):
    write_file(chaff.home / "set/a b", MESSAGES[0])
    write_file(chaff.home / "set/c", MESSAGES[1])
    write_file(chaff.home / "set/list/index", b"\xef\xbb\xbfSpam ../a b\r\n\r\nHAM\t../c \r\n")
    chaff("train", "--index", "set/list/index")
    assert chaff.get_message_counts() == (1, 1)
    write_file(chaff.home / "bad", "ham set/c\nmaybe set/c\n")
    chaff.assert_fails("train", "--index", "bad", expected_message="bad:2: expected")


def test_unreadable_file_is_reported_and_others_are_learned(world_readable_directory):
    world_readable_directory.chmod(0o777)
    files = create_maildir(world_readable_directory / "Maildir", MESSAGES)
    files[1].chmod(0)
    user = Chaff(world_readable_directory).as_unprivileged_user()
    user.assert_fails("train", "--ham", "Maildir", expected_message=files[1].name, status=77)
    assert user.get_message_counts() == (0, 2)


def test_control_characters_in_file_names_are_escaped(sample_trained_chaff):
    write_file(sample_trained_chaff.home / "folder/a\x1b[2J\n\u202eb", MESSAGES[0])
    assert sample_trained_chaff("scan", "folder").stdout.endswith(
        rb"a\x1b[2J\x0a\xe2\x80\xaeb" + b"\n"
    )


def test_compression_bomb_does_not_exhaust_memory(sample_trained_chaff):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))

    filler = compress_zstd((b"a" * 63 + b"\n") * (1 << 20)) * 16
    write_file(
        sample_trained_chaff.home / "bomb",
        compress_zstd(make_mbox(MESSAGES[:1])) + filler + compress_zstd(make_mbox(MESSAGES[2:])),
    )
    first, second = sample_trained_chaff.with_release_build().run_json_lines(
        "scan", "bomb", preexec_fn=limit_memory
    )
    assert "size" in first["limits"] and "limits" not in second


def test_configured_spam_and_ignored_folders_are_not_learned_as_ham(chaff):
    for number, folder in enumerate(("", ".Rubbish", ".Lists", ".Lists.Garden")):
        create_maildir(chaff.home / "Maildir" / folder, [make_message("ham", number)])
    chaff.write_config("spam-folder = Rubbish\nignore-folder = Lists\nham-folder = Lists/Garden\n")
    assert b"not ham" in chaff("train", "--ham", "Maildir").stderr
    assert chaff.get_message_counts() == (0, 2)
