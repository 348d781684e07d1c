import re
import subprocess

import pytest

from support import HAM, SAMPLE_DIRECTORY, SPAM, make_mbox, require_programs, write_file

pytestmark = require_programs("bogofilter-bdb")
PROGRAM = "chaff-bogofilter"


@pytest.fixture
def run_both_filters(chaff):
    """Returns a function that runs chaff-bogofilter and bogofilter on one data directory."""
    (chaff.home / "list").mkdir()
    for name, contents in (("spam", SPAM), ("ham", HAM), ("two", make_mbox([HAM, SPAM]))):
        write_file(chaff.home / name, contents)

    def run_command(*arguments, stdin=b""):
        arguments = ["-C", "-d", "list", *arguments]
        actual = chaff(*arguments, program=PROGRAM, stdin=stdin, status=None)
        return actual, subprocess.run(
            ["bogofilter-bdb", *arguments], input=stdin, cwd=chaff.home, capture_output=True
        )

    assert [result.returncode for result in run_command(stdin=SPAM)] == [3, 3]
    for flag, label in (("--register-spam", "spam"), ("--register-ham", "ham")):
        results = run_command(
            flag, "--unicode=yes", stdin=(SAMPLE_DIRECTORY / f"train/{label}.mbox").read_bytes()
        )
        assert [result.returncode for result in results] == [0, 0]
    return run_command


def normalize_result(result):
    """Returns the exit status and the sorted stdout lines, with probabilities rounded to 0 or 1."""
    text = re.sub(
        rb"(?m)(?<=[= ])\d(\.\d+)?(e-\d+)?(?=,|$)|^[01]\.\d{16}$",
        lambda number: b"%d" % round(float(number[0])),
        result.stdout,
    )
    return result.returncode, sorted(text.splitlines())


@pytest.mark.parametrize(
    "command_line",
    [
        "",
        "--unicode=yes",
        "-v",
        "-t",
        "-T",
        "-TT",
        "-e",
        "-p",
        "-p -e",
        "-u -e -p",
        "-v -I ham",
        "-v -o 0.9,0.2",
        "-v -B spam ham",
        "-t -B ham spam",
        "-T -M -B two",
        "-s",
        "-n",
        "-Sn",
        "-Ns",
        "-N -s -I spam",
        "-S -n -I ham",
    ],
)
def test_output_matches_bogofilter(run_both_filters, command_line):
    for mail in (SPAM, b"X-Bogosity: forged\n" + HAM):
        actual, expected = run_both_filters(*command_line.split(), stdin=mail)
        assert normalize_result(actual) == normalize_result(expected)


@pytest.mark.parametrize(
    "command_line, stdin",
    [
        ("-T -b", b"spam\nham\n"),
        ("-s -b", b"spam\n"),
        ("-M -v", make_mbox([HAM, SPAM])),
        ("-M -p -e", make_mbox([HAM, SPAM])),
    ],
)
def test_bulk_mode_output_matches_bogofilter(run_both_filters, command_line, stdin):
    actual, expected = run_both_filters(*command_line.split(), stdin=stdin)
    assert normalize_result(actual) == normalize_result(expected)


def test_runs_as_bogofilter_symlink_without_modifying_wordlist(chaff, run_both_filters):
    before = (chaff.home / "list/wordlist.db").read_bytes()
    (chaff.home / "bogofilter").symlink_to(chaff.build_directory / PROGRAM)
    chaff.env["BOGOFILTER_DIR"] = "list"
    chaff("-s", program=chaff.home / "bogofilter", stdin=SPAM)
    assert chaff.get_message_counts("--db", "list/chaff.db") == (25, 24)
    assert (chaff.home / "list/wordlist.db").read_bytes() == before
    assert chaff("-V", program=PROGRAM).stdout.startswith(b"bogofilter version 1.2.5\n")


def test_each_result_is_flushed_before_the_next_file_name_is_read(sample_trained_chaff):
    process = sample_trained_chaff.start_process("-T", "-b", program=PROGRAM, bufsize=0)
    for name, mail, expected_prefix in (("a", SPAM, b"a S "), ("b", HAM, b"b H ")):
        write_file(sample_trained_chaff.home / name, mail)
        process.stdin.write(f"{name}\n".encode())
        assert process.stdout.readline().startswith(expected_prefix)
    process.communicate()


def test_update_flag_does_not_train_and_unregister_requires_matching_label(sample_trained_chaff):
    sample_trained_chaff("-u", "-e", "-p", program=PROGRAM, stdin=SPAM)
    assert sample_trained_chaff.get_message_counts() == (24, 24)
    for flag, counts in (("-s", (25, 24)), ("-N", (25, 24)), ("-S", (24, 24))):
        sample_trained_chaff(flag, program=PROGRAM, stdin=SPAM)
        assert sample_trained_chaff.get_message_counts() == counts


def test_training_failure_passes_message_through_and_exits_with_error(chaff):
    result = chaff("-pes", "--db", "/dev/null/db", program=PROGRAM, stdin=SPAM, status=3)
    assert result.stdout.endswith(SPAM)


def test_unsupported_flag_is_rejected_by_name(chaff):
    for flag in ("-R", "--robs=1", "-vv"):
        chaff.assert_fails(flag, program=PROGRAM, expected_message=flag.split("=")[0], status=3)
    assert chaff("-pe", "-R", program=PROGRAM, stdin=SPAM, status=3).stdout.endswith(SPAM)
    assert chaff("-pe", program=PROGRAM, stdin=SPAM).stdout.endswith(SPAM)
