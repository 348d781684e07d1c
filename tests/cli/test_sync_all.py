"""Training the site store from all users' Maildirs with `sync-all`."""

import random
import shutil

import pytest

from support import create_maildir, execute_sql, make_message, read_corpus_index, write_file

SITE_ARGUMENTS = ("--users", "users", "--maildirs", "mail/%d/%n")


def create_user_maildirs(chaff, user, ham, spam):
    root = chaff.home / "mail/example.net" / user
    return create_maildir(root, ham), create_maildir(root / ".Junk", spam)


def make_messages(label, first_number, count=40):
    return [make_message(label, first_number + number) for number in range(count)]


@pytest.fixture
def site_chaff(chaff):
    for number, user in enumerate(("pat", "kim", "lee"), 1):
        create_user_maildirs(
            chaff, user, make_messages("ham", number * 1000), make_messages("spam", number * 1000)
        )
    assert chaff.run_json("sync-all", *SITE_ARGUMENTS)["new"] == 240
    return chaff


def test_sync_all_updates_the_site_store(site_chaff):
    root = site_chaff.home / "mail/example.net/pat"
    (site_chaff.home / "mail/example.net/new").mkdir()
    assert site_chaff.run_json("sync-all", *SITE_ARGUMENTS)["new"] == 0
    create_maildir(root, make_messages("ham", 5000, 3), first_number=100)
    (false_negative,) = create_maildir(root, make_messages("spam", 5000, 1), first_number=200)
    site_chaff("sync-all", *SITE_ARGUMENTS, "--grace-days", 0)
    false_negative.rename(root / ".Junk/cur" / false_negative.name)
    site_chaff("sync-all", *SITE_ARGUMENTS)
    assert site_chaff.get_message_counts() == (121, 123)
    assert site_chaff.run_json("stats")["firm"] == 0
    user_stats = site_chaff.run_json("stats", "--users", "users", "--user", "Pat@Example.net")
    assert (user_stats["missed"], user_stats["firm"], user_stats["ham_messages"]) == (1, 1, 43)


def test_message_with_conflicting_user_labels_is_ham_for_the_site(site_chaff):
    shared = make_messages("ham", 2000, 1)
    create_maildir(
        site_chaff.home / "mail/example.net/pat/.Junk",
        shared + make_messages("ham", 7000, 1),
        first_number=100,
    )
    site_chaff("sync-all", *SITE_ARGUMENTS)
    assert site_chaff.get_message_counts() == (120, 120)


def test_records_trained_directly_on_the_site_store_are_kept(site_chaff):
    site_chaff("train", "--spam", "-", stdin=make_message("ham", 1000))
    site_chaff("train", "--ham", write_file(site_chaff.home / "own", make_message("ham", 9000)))
    site_chaff("sync-all", *SITE_ARGUMENTS)
    assert (
        site_chaff.run_json("remove-user", "pat@example.net", "--users", "users")[
            "removed_from_site"
        ]
        == 79
    )
    assert site_chaff.get_message_counts() == (81, 81) and site_chaff.run_json("check")
    site_chaff.assert_fails(
        "remove-user",
        "pat@example.net",
        "--users",
        "users",
        expected_message="no user store",
        status=67,
    )


def test_corrupt_user_store_does_not_block_other_users(site_chaff):
    execute_sql(next(site_chaff.home.glob("users/*.db")), "UPDATE totals SET spam = spam + 1")
    create_user_maildirs(site_chaff, "new", make_messages("ham", 8000), [])
    assert b"corrupt" in site_chaff("sync-all", *SITE_ARGUMENTS, status=65).stderr
    assert (
        site_chaff.run_json("stats", "--users", "users", "--user", "new@example.net")[
            "ham_messages"
        ]
        == 40
    )
    assert site_chaff.get_message_counts() == (120, 160)


@pytest.mark.parametrize(
    "pattern, expected_message, status",
    [("mail/*", "needs %u", 64), ("none/%u", "matches no directory", 66)],
)
def test_invalid_pattern_is_named_in_the_error(chaff, pattern, expected_message, status):
    chaff.assert_fails(
        "sync-all", *SITE_ARGUMENTS[:3], pattern, expected_message=expected_message, status=status
    )


@pytest.mark.parametrize(
    "behaviour", ["swaps labels", "labels all as ham", "labels all as spam", "labels correctly"]
)
def test_outlier_user_does_not_degrade_the_site_store(chaff, find_corpus, behaviour):
    chaff = chaff.with_release_build()
    mail = random.Random(1).sample(read_corpus_index(find_corpus("spamassassin") / "index"), 5000)

    def read_messages(subset, label):
        return [path.read_bytes() for true_label, path in subset if true_label == label]

    def count_spam_verdicts():
        """Returns the counts of (false positives, true positives)."""
        lines = chaff.run_json_lines("scan", "--index", index_path)
        pairs = [(label, line["verdict"]) for (label, _), line in zip(mail[:1500], lines)]
        return pairs.count(("ham", "spam")), pairs.count(("spam", "spam"))

    index_path = write_file(
        chaff.home / "index", "".join(f"{label} {path}\n" for label, path in mail[:1500])
    )
    for number in range(4):
        subset = mail[1500 + number * 400 :][:400]
        create_user_maildirs(
            chaff, f"user{number}", read_messages(subset, "ham"), read_messages(subset, "spam")
        )
    assert chaff.run_json("sync-all", *SITE_ARGUMENTS)["left_out"] == []
    false_positives, true_positives = count_spam_verdicts()
    ham, spam = read_messages(mail[3100:], "ham"), read_messages(mail[3100:], "spam")
    folder_contents = {
        "swaps labels": (spam, ham),
        "labels all as ham": (ham + spam, []),
        "labels all as spam": ([], ham + spam),
    }
    create_user_maildirs(chaff, "busy", *folder_contents.get(behaviour, (ham, spam)))
    excluded_users = chaff.run_json("sync-all", *SITE_ARGUMENTS)["left_out"]
    # Only a user's newest mail is aggregated, and this corpus's spam is generally older than its
    # ham.
    assert excluded_users == ["busy@example.net"] * (
        behaviour in ("swaps labels", "labels all as spam")
    )
    assert count_spam_verdicts()[1] >= 0.97 * true_positives
    assert not excluded_users or count_spam_verdicts()[0] <= false_positives


REMOVE_ARGUMENTS = ("remove-user", "pat@example.net", "--users", "users")


def get_pat_store_path(chaff):
    return (
        chaff.home / chaff.run_json("stats", "--users", "users", "--user", "pat@example.net")["db"]
    )


def test_remove_user_needs_the_site_store(site_chaff):
    site_chaff.assert_fails(
        *REMOVE_ARGUMENTS, "--db", "typo.db", expected_message="no site store", status=66
    )
    assert site_chaff.run_json(*REMOVE_ARGUMENTS)["removed_from_site"] == 80


@pytest.mark.parametrize("corruption, expected_count", [("row", 80), ("file", 0)])
def test_remove_user_deletes_a_corrupt_store(site_chaff, corruption, expected_count):
    path = get_pat_store_path(site_chaff)
    if corruption == "row":
        execute_sql(path, "UPDATE ledger SET time = time + 1 WHERE id = 3")
    else:
        path.write_bytes(b"x" * 8192)
    shutil.rmtree(site_chaff.home / "mail/example.net/pat")
    assert b"deleted a corrupt user store" in site_chaff(*REMOVE_ARGUMENTS).stderr
    assert not path.exists() and sum(site_chaff.get_message_counts()) == 240 - expected_count
    site_chaff("sync-all", *SITE_ARGUMENTS)
    assert site_chaff.get_message_counts() == (80, 80)


def test_sync_all_names_the_user_of_a_corrupt_store(site_chaff):
    execute_sql(get_pat_store_path(site_chaff), "UPDATE totals SET spam = spam + 1")
    assert b"pat@example.net: users/" in site_chaff("sync-all", *SITE_ARGUMENTS, status=65).stderr
