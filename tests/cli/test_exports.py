"""Sources that contain their own labels: Takeout, Thunderbird, Apple Mail, MH and Maildir."""

import gzip

import pytest

from support import create_maildir, make_mbox, make_message, write_file

TAKEOUT_NAME = "Takeout/Mail/All mail Including Spam and Trash.mbox"
TAKEOUT_HEADER = b"From 17@xxx Mon Jan 01 00:00:00 +0000 2024\nX-GM-THRID: 17\n"
LABEL_FIELDS = ["Inbox,Opened", "Archived", "Spam,Unread", "Sent", "Trash", "Drafts"]
FOLDER_NAMES = ["Inbox", "Archive", "Junk", "Sent", "Trash", "Drafts"]


def make_takeout(label_fields=LABEL_FIELDS):
    return b"".join(
        TAKEOUT_HEADER + f"X-Gmail-Labels: {field}\n".encode() + make_message("ham", number) + b"\n"
        for number, field in enumerate(label_fields)
    )


def make_emlx(message):
    return b"%d\n%s<?xml version='1.0'?>\n<plist></plist>\n" % (len(message), message)


def make_single_mbox(message):
    return make_mbox([message])


# The path of a folder's file, and a function that converts a message to that file's contents.
LAYOUTS = {
    "thunderbird": ("a.default/Mail/Local Folders/{}", make_single_mbox),
    "thunderbird-gmail": ("ImapMail/imap.example.org/[Gmail].sbd/{}", make_single_mbox),
    "thunderbird-duplicate": ("ImapMail/imap.example.org/INBOX.sbd/{}-1", make_single_mbox),
    "apple-export": ("{}.mbox/mbox", make_single_mbox),
    "apple-store": ("V10/A1/{}.mbox/B2/Data/1/Messages/1.emlx", make_emlx),
    "mh": ("{}/1", bytes),
    "gzip": ("{}.mbox.gz", lambda message: gzip.compress(make_mbox([message]))),
    "maildir": (".{}/cur/1:2,S", bytes),
}


def create_export(chaff, layout, folder_names=FOLDER_NAMES):
    pattern, convert_message = LAYOUTS[layout]
    for number, name in enumerate(folder_names):
        contents = convert_message(make_message("ham", number))
        write_file(chaff.home / "export" / pattern.format(name), contents)


def get_source_counts(chaff, *arguments, command="train", **options):
    (source,) = chaff.run_json(command, *arguments, **options)["labeled_sources"]
    return source["spam"], source["ham"], source["sent"], source["skipped"]


@pytest.mark.parametrize(
    "convert_file", [bytes, gzip.compress, lambda contents: contents.replace(b"\n", b"\r\n")]
)
@pytest.mark.parametrize(
    "option, expected_counts",
    [("--ham", (0, 3)), ("--spam", (1, 0)), ("--sent", (0, 1)), ("--auto-label", (1, 3))],
)
def test_takeout_is_read_by_its_labels(chaff, convert_file, option, expected_counts):
    write_file(chaff.home / TAKEOUT_NAME, convert_file(make_takeout()))
    stderr = chaff("train", option, TAKEOUT_NAME).stderr.decode()
    assert chaff.get_message_counts() == expected_counts
    assert "read by its Gmail labels" in stderr
    assert f"{6 - sum(expected_counts)} skipped" in stderr


@pytest.mark.parametrize(
    "label_field, expected_counts",
    [
        ("=?UTF-8?Q?Ge=C3=B6ffnet,Spam?=", (1, 0, 0, 0)),
        ("Ungelesen,\n =?UTF-8?B?0KHQv9Cw0Lw=?=", (1, 0, 0, 0)),
        ("Sent,Spam", (1, 0, 0, 0)),
        ('"Eggs,Bin,Bacon",IMAP_Junk', (0, 1, 0, 0)),
        ("", (0, 1, 0, 0)),
        ("Inbox,Sent", (0, 1, 0, 0)),
        ("Messages envoyés", (0, 0, 1, 0)),
        ("Papierkorb,Gesendet", (0, 0, 0, 1)),
        ("Inbox,Bulk", (0, 0, 0, 1)),
        ("Chat", (0, 0, 0, 1)),
    ],
)
def test_takeout_label_field_is_decoded(chaff, label_field, expected_counts):
    contents = make_takeout([label_field])
    assert get_source_counts(chaff, "--auto-label", "/dev/stdin", stdin=contents) == expected_counts


def test_takeout_directory_yields_only_its_mail(chaff):
    write_file(chaff.home / TAKEOUT_NAME, make_takeout())
    write_file(chaff.home / "Takeout/archive_browser.html", "<html>Your export</html>")
    write_file(chaff.home / "Takeout/Mail/User Settings/Filters.json", '{"filters": []}')
    assert get_source_counts(chaff, "--auto-label", "Takeout") == (1, 2, 1, 2)


def test_label_field_written_by_a_sender_is_ignored(chaff):
    forged = b"X-GM-THRID: 17\nX-Gmail-Labels: Spam\n" + make_message("ham", 9)
    write_file(chaff.home / "export/a", b"From 17@xxx Mon Jan  1 00:00:00 2024\n" + forged)
    write_file(chaff.home / "export/b", make_mbox([forged]) + make_takeout(["Spam"]))
    write_file(chaff.home / "export/c", TAKEOUT_HEADER + b"Received: by example.org\n" + forged)
    create_maildir(chaff.home / "export/d", [make_takeout(["Spam"])])
    assert get_source_counts(chaff, "--auto-label", "export") == (0, 5, 0, 0)


def test_takeout_appended_to_another_mbox_is_reported(chaff):
    write_file(chaff.home / "box", make_mbox([make_message("ham", 9)]) + make_takeout())
    assert b"ignored the Gmail labels of 6 messages" in chaff("train", "--ham", "box").stderr


def test_message_selected_by_number_overrides_its_takeout_label(chaff):
    write_file(chaff.home / "takeout", make_takeout())
    chaff("train", "--ham", "takeout:3")
    assert chaff.get_message_counts() == (0, 1)


def test_export_without_spam_is_reported_and_a_setting_corrects_it(chaff):
    write_file(chaff.home / "takeout", make_takeout(["Inbox", "Rämps"]))
    assert b"no spam found" in chaff("train", "--db", "other.db", "--ham", "takeout").stderr
    assert b"no spam found" in chaff("train", "--auto-label", "takeout").stderr
    stderr = chaff("train", "--auto-label", "takeout", "--spam-folder", "rämps").stderr
    assert b"no spam found" not in stderr
    assert chaff.get_message_counts() == (1, 1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_junk_trash_and_drafts_are_not_learned_as_ham(chaff, layout):
    create_export(chaff, layout)
    stderr = chaff("train", "--ham", "export").stderr
    assert chaff.get_message_counts() == (0, 3)
    assert b"read by its folder names: 0 spam, 3 ham, 0 sent, 3 skipped" in stderr


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "names", [FOLDER_NAMES, ["INBOX", "A", "Indésirables", "Envoyés", "Corbeille", "Entw&APw-rfe"]]
)
def test_auto_label_learns_every_layout(chaff, layout, names):
    create_export(chaff, layout, names)
    assert get_source_counts(chaff, "--auto-label", "export") == (1, 2, 1, 2)
    assert chaff.get_message_counts() == (1, 3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_folder_settings_apply_in_every_layout(chaff, layout):
    create_export(chaff, layout, ["Ads", "Junk", "Private"])
    prefix = "[Gmail]/" if layout == "thunderbird-gmail" else ""
    suffix = "-1" if layout == "thunderbird-duplicate" else ""
    chaff.write_config(
        f"spam-folder = {prefix}Ads{suffix}\nham-folder = {prefix}Junk\n"
        f"ignore-folder = {prefix}Private{suffix}\n"
    )
    assert get_source_counts(chaff, "--auto-label", "export") == (1, 1, 0, 1)


@pytest.mark.parametrize(
    "layout, source",
    [("apple-export", "Junk.mbox"), ("apple-export", "Junk.mbox/mbox"), ("mh", "Junk/")]
    + [("gzip", "Junk.mbox.gz"), ("maildir", ".Junk"), ("maildir", ".Junk/cur")],
)
def test_name_of_the_source_counts_only_for_auto_label(chaff, layout, source):
    create_export(chaff, layout)
    assert get_source_counts(chaff, "--auto-label", f"export/{source}") == (1, 0, 0, 0)
    chaff("train", "--ham", f"export/{source}")
    assert chaff.get_message_counts() == (0, 1)


def test_nested_folders_and_profile_files(chaff):
    write_file(chaff.home / "spam/prefs.js", 'user_pref("a", 1);')
    write_file(chaff.home / "spam/extensions/a.xpi", b"PK\3\4")
    for number, name in enumerate(["Inbox", "Junk.sbd/2024", "Trash.sbd/Old", "Lists.sbd/Spam"]):
        message = make_message("ham", number)
        write_file(chaff.home / "spam/Mail/Local Folders" / name, make_mbox([message]))
    assert get_source_counts(chaff, "--auto-label", "spam") == (1, 1, 0, 2)


def test_spam_option_skips_folders_named_as_ham(chaff):
    create_export(chaff, "mh", ["Inbox", "Not spam", "Sent", "Trash", "2024", "Old junk", "Junk"])
    assert get_source_counts(chaff, "--spam", "export") == (3, 0, 0, 4)


def test_auto_label_is_verified_only_with_firm(chaff):
    create_export(chaff, "mh", ["Junk"])
    chaff("train", "--ham", "export/Junk")
    assert chaff.run_json("train", "--auto-label", "export")["overruled"] == 1
    assert chaff.run_json("train", "--auto-label", "export", "--firm")["corrected"] == 1


def test_eval_reads_an_export_without_its_sent_mail(chaff):
    write_file(chaff.home / "takeout", make_takeout(LABEL_FIELDS * 5))
    assert get_source_counts(chaff, "--auto-label", "takeout", command="eval") == (5, 10, 0, 15)
