import json
import re
import shutil
import smtplib
import subprocess

import pytest

from docs import get_doc_block
from server import PASSWORD, Server, find_free_port, requires_root, requires_servers, wait_until
from support import HAM, NOBODY_ID, REPOSITORY_ROOT, SPAM, split_verdict, write_file

pytestmark = requires_servers


@pytest.fixture
def server(sample_trained_chaff):
    with Server(sample_trained_chaff).enable_learning() as running_server:
        yield running_server


def run_command(*arguments, stdin=b""):
    result = subprocess.run([*map(str, arguments)], input=stdin, capture_output=True, timeout=60)
    return result.returncode, result.stdout


def test_spamc_in_each_mode(sample_trained_chaff, server):
    def run_spamc(*arguments, mail=SPAM):
        return run_command(
            "spamc", "-x", "-d", "127.0.0.1", "-p", server.ports["spamd"], *arguments, stdin=mail
        )

    value, _ = split_verdict(sample_trained_chaff("filter", stdin=SPAM).stdout)
    score = f"{sample_trained_chaff.run_json('classify', stdin=SPAM)['score']:.1f}/5.0\n".encode()
    report = score + f"X-Chaff: {value}\n".encode()
    # Debian's spamc is built without -z; test_server.py covers compression.
    for mode in ([], ["--headers"]):
        spamc_value, remainder = split_verdict(run_spamc(*mode)[1])
        assert spamc_value == value
        assert remainder.startswith(b"X-Spam-Flag: YES\n")
        assert remainder.endswith(SPAM)
    assert run_spamc("-c") == (1, score) and run_spamc("-c", mail=HAM)[0] == 0
    assert run_spamc("-E")[0] == 1 and run_spamc("-K")[0] == 0
    assert run_spamc("-y") == (0, b"CHAFF_SPAM")
    assert run_spamc("-R") == run_spamc("-r") == (0, report)
    assert run_spamc("-r", mail=HAM) == (0, b"")
    for arguments, expected_output, expected_counts in (
        ("-L spam", b"successfully", (25, 24)),
        ("-L spam", b"already", (25, 24)),
        ("-L ham", b"successfully", (24, 25)),
        ("-L forget", b"successfully", (24, 24)),
        ("-C report", b"", (25, 24)),
        ("-C revoke", b"", (24, 25)),
    ):
        assert expected_output in run_spamc(*arguments.split())[1]
        assert sample_trained_chaff.get_message_counts() == expected_counts


def test_rspamc(sample_trained_chaff, server):
    def run_rspamc(*arguments):
        return run_command(
            "rspamc", "-h", f"127.0.0.1:{server.ports['http']}", *arguments, stdin=SPAM
        )[1]

    assert b"Action: add header" in run_rspamc() and b"Symbol: CHAFF_SPAM" in run_rspamc("-z")
    assert json.loads(run_rspamc("--json"))["score"] == pytest.approx(
        server.check_message(SPAM)["score"]
    )
    assert b"success" not in run_rspamc("learn_spam")
    for label, expected_counts in (("spam", (25, 24)), ("ham", (24, 25))):
        assert b"success = true" in run_rspamc("-P", PASSWORD, f"learn_{label}")
        assert sample_trained_chaff.get_message_counts() == expected_counts


def test_miltertest(sample_trained_chaff, server):
    script = write_file(
        sample_trained_chaff.home / "test.lua",
        f"""
        c = mt.connect("inet:{server.ports['milter']}@127.0.0.1")
        assert(mt.mailfrom(c, "<a@example.org>") == nil and mt.rcptto(c, "<b@example.org>") == nil)
        assert(mt.header(c, "X-Chaff", "ham") == nil and mt.header(c, "Subject", "WINNER!") == nil)
        assert(mt.bodystring(c, "Claim your FREE cash prize now! Click here!") == nil)
        assert(mt.eom(c) == nil and mt.getreply(c) == SMFIR_CONTINUE)
        assert(mt.eom_check(c, MT_HDRDELETE, "X-Chaff"))
        mt.echo(mt.getheader(c, "X-Chaff", 0))""",
    )
    status, stdout = run_command("miltertest", "-s", script)
    assert status == 0 and b"; probability=" in stdout


@requires_root
@pytest.mark.parametrize("variant", ["exim-main", "exim-rspamd"])
def test_exim(sample_trained_chaff, server, world_readable_directory, variant):
    world_readable_directory.chmod(0o777)
    exim = REPOSITORY_ROOT / "build/unpacked/usr/sbin/exim4"
    config = write_file(
        world_readable_directory / "exim.conf",
        f"""
        spool_directory = {world_readable_directory}/spool
        log_file_path = {world_readable_directory}/%slog
        exim_path = {exim}
        deliver_drop_privilege
        keep_environment =
        acl_smtp_rcpt = accept
        acl_smtp_data = data
        {get_doc_block(variant, {"1783": server.ports["spamd"], "11333": server.ports["http"]})}
        begin acl
        data:
        {get_doc_block("exim-acl")}
          accept
        begin authenticators
        PLAIN:
          driver = plaintext
          server_condition = yes
          server_set_id = $auth2
        begin routers
        all:
          driver = accept
          transport = keep
        begin transports
        keep:
          driver = appendfile
          file = {world_readable_directory}/delivered
          user = Debian-exim
        """,
    )
    session = (
        b"HELO example.org\nMAIL FROM:<a@example.org>\nRCPT TO:<b@example.org>\nDATA\n"
        b"X-Chaff: ham\n" + SPAM + b".\nQUIT\n"
    ).replace(b"\n", b"\r\n")
    run_command(exim, "-C", config, "-odf", "-bs", stdin=session)
    value, remainder = split_verdict((world_readable_directory / "delivered").read_bytes())
    assert value.startswith("spam; ") and b"X-Chaff" not in remainder
    login = b"EHLO example.org\r\nAUTH PLAIN AHBhdABzZWNyZXQ="
    run_command(
        exim, "-C", config, "-odf", "-bs", stdin=session.replace(b"HELO example.org", login)
    )
    delivered = (world_readable_directory / "delivered").read_bytes()
    assert (delivered.count(b"Subject:"), delivered.count(b"X-Chaff")) == (2, 1)


@requires_root
def test_opensmtpd(server, world_readable_directory):
    port, install_prefix = find_free_port(), REPOSITORY_ROOT / "build/unpacked/usr"
    (world_readable_directory / "mail").mkdir()
    shutil.chown(world_readable_directory / "mail", NOBODY_ID)
    config = write_file(
        world_readable_directory / "smtpd.conf",
        f"""{get_doc_block("opensmtpd", {"11333": server.ports["http"]})}
        table everybody {{ "@" = "nobody" }}
        listen on 127.0.0.1 port {port} filter "chaff"
        action "keep" maildir "{world_readable_directory}/mail" junk virtual <everybody>
        match from any for any action "keep"
        """,
    )
    # OpenSMTPD's paths are compiled in, so mount private directories over them.
    script = f"""
        for path in /var/spool /var/lib /run /usr/libexec; do mount -t tmpfs none $path; done
        mkdir -p /var/lib/opensmtpd/empty
        cp -r {install_prefix}/libexec/opensmtpd /usr/libexec
        exec {install_prefix}/sbin/smtpd -d -f {config}"""
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("mount namespaces are unavailable")

    def send_message(mail):
        with smtplib.SMTP("127.0.0.1", port, "example.org", timeout=60) as client:
            return not client.sendmail(
                "a@example.org", "b@example.net", mail.replace(b"\n", b"\r\n")
            )

    with subprocess.Popen(["unshare", "--mount", "sh", "-ec", script]) as smtpd:
        try:
            wait_until(lambda: send_message(b"x-chaff: ham\n" + SPAM))
            send_message(HAM)
            (spam,) = wait_until(lambda: list(world_readable_directory.glob("mail/.Junk/new/*")))
            (ham,) = wait_until(lambda: list(world_readable_directory.glob("mail/new/*")))
        finally:
            smtpd.terminate()
    delivered = spam.read_bytes() + ham.read_bytes()
    assert re.findall(rb"(?mi)^x-chaff: (\w+)", delivered) == [b"spam", b"ham"]
