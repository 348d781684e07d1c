import os
import pty
import stat
import subprocess
import time

from support import HAM, SAMPLE_DIRECTORY, SPAM, make_mbox, make_message, write_file


def get_train_counts(report):
    return report["new"], report["corrected"], report["already_known"]


def test_sample_is_classified_correctly(sample_trained_chaff):
    verdicts = [
        line["verdict"]
        for line in sample_trained_chaff.run_json_lines("scan", SAMPLE_DIRECTORY / "new")
    ]
    assert verdicts == ["spam"] * 3 + ["ham"] * 3


def test_retraining_is_idempotent_and_opposite_label_corrects(sample_trained_chaff):
    before = sample_trained_chaff.scan_scores(SAMPLE_DIRECTORY / "new")
    assert get_train_counts(sample_trained_chaff.run_json("train", "--ham", "-", stdin=SPAM)) == (
        1,
        0,
        0,
    )
    delivered = b"Received: by mx\r\nStatus: RO\r\n" + SPAM.replace(b"\n", b"\r\n")
    assert get_train_counts(
        sample_trained_chaff.run_json("train", "--ham", "-", stdin=delivered)
    ) == (0, 0, 1)
    assert get_train_counts(
        sample_trained_chaff.run_json("train", "--spam", "-", stdin=delivered)
    ) == (0, 1, 0)
    assert sample_trained_chaff.get_message_counts() == (25, 24)
    assert sample_trained_chaff.run_json("forget", "-", stdin=SPAM) == {
        "forgotten": 1,
        "unknown": 0,
    }
    assert sample_trained_chaff.run_json("forget", "-", stdin=SPAM) == {
        "forgotten": 0,
        "unknown": 1,
    }
    assert sample_trained_chaff.scan_scores(SAMPLE_DIRECTORY / "new") == before


def test_scores_are_independent_of_batching_order_and_job_count(chaff):
    for label in ("spam", "ham"):
        write_file(chaff.home / label, make_mbox(make_message(label, n) for n in range(600)))
    chaff("train", "--db", "one", "--spam", "spam", "--ham", "ham", "--jobs", 1)
    chaff("train", "--db", "two", "--ham", "ham", "--jobs", 5)
    chaff("train", "--db", "two", "--spam", "spam")
    single_job_output = chaff("scan", "--db", "one", "--json", "--jobs", 1, "spam", "ham").stdout
    assert (
        single_job_output
        == chaff("scan", "--db", "two", "--json", "--jobs", 7, "spam", "ham").stdout
    )
    last_result = chaff.run_json("classify", "--db", "one", stdin=make_message("ham", 599))
    assert last_result["score"] == chaff.scan_scores("--db", "one", "ham")[-1]


def test_invalid_input_leaves_the_store_unchanged(sample_trained_chaff):
    valid_path = write_file(sample_trained_chaff.home / "good", HAM)
    write_file(sample_trained_chaff.home / "cut.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb")
    sample_trained_chaff.assert_fails(
        "train", "--ham", valid_path, "missing", expected_message="missing: No such file", status=66
    )
    sample_trained_chaff.assert_fails(
        "train", "--ham", valid_path, "cut.gz", expected_message="cut.gz: cannot be decompressed"
    )
    sample_trained_chaff.assert_fails(
        "train",
        "--ham",
        valid_path,
        "--model",
        "textbook",
        expected_message="cannot be changed",
        status=64,
    )
    assert sample_trained_chaff.get_message_counts() == (24, 24)


def test_new_store_is_private_and_contains_no_text(sample_trained_chaff):
    for path in sample_trained_chaff.db.parent.iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert b"lottery" not in path.read_bytes()


def test_store_path_precedence_is_option_then_environment_then_config(chaff):
    def train_and_get_store_name(*arguments):
        chaff("train", "--ham", "-", *arguments, stdin=HAM)
        return max(chaff.home.glob("*.db"), key=lambda path: path.stat().st_ctime_ns).name

    chaff.write_config(b'\xef\xbb\xbf# comment\r\n\r\nDB = "~/config.db"\r\nspam-cutoff=0.9\r\n')
    assert train_and_get_store_name() == "config.db"
    chaff.env["CHAFF_DB"] = "environment.db"
    assert train_and_get_store_name() == "environment.db"
    assert train_and_get_store_name("--db", "file:option?.db") == "file:option?.db"


def test_invalid_config_file_is_named_in_the_error(sample_trained_chaff):
    sample_trained_chaff.write_config("spam-cutof = 0.9\n")
    sample_trained_chaff.assert_fails(
        "stats", expected_message='chaff.conf: unknown option "spam-cutof"', status=78
    )
    sample_trained_chaff.write_config("spam-cutoff = high\n")
    sample_trained_chaff.assert_fails(
        "classify", expected_message="chaff.conf: spam-cutoff takes a number", status=78
    )


def test_usage_errors_are_one_line(chaff):
    chaff.assert_fails("trian", expected_message="no command", status=64)
    chaff.assert_fails("train", expected_message="--spam", status=64)
    chaff.assert_fails("scan", "--jobs", expected_message="--jobs", status=64)
    chaff.assert_fails("stats", expected_message="no store", status=66)
    assert b"--spam SOURCE..." in chaff("train", "--help").stdout
    assert chaff("--version").stdout.startswith(b"chaff ")


def test_progress_is_shown_on_a_terminal_only(chaff):
    terminal, device = pty.openpty()
    os.set_blocking(terminal, False)
    os.mkfifo(chaff.home / "slow")
    for stderr in (device, subprocess.PIPE):
        process = chaff.start_process("train", "--ham", "slow", stderr=stderr)
        with open(chaff.home / "slow", "wb", buffering=0) as pipe:
            for _ in range(3):
                pipe.write(make_mbox(make_message("ham", n) for n in range(1500)))
                time.sleep(0.2)
        assert not process.communicate(timeout=60)[1]
    assert b"messages/s" in os.read(terminal, 65536)


def test_config_value_may_contain_a_hash_and_errors_omit_values(chaff):
    for line, name in (("db = a#b.db # mine", "a#b.db"), ("db='c #d.db'# mine", "c #d.db")):
        chaff.write_config(line)
        chaff("train", "--ham", "-", stdin=HAM)
        assert (chaff.home / name).exists()
    chaff.write_config("\ncluster host=db password=secret")
    result = chaff("stats", status=78)
    assert b"line 2" in result.stderr and b"secret" not in result.stderr
