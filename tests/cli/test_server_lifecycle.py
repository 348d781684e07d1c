"""chaffd's restarts, shutdown and health."""

import contextlib
import sqlite3

from server import Server, wait_until
from support import HAM, REPOSITORY_ROOT


def test_unit_has_no_restart_limit():
    unit_section, service_section = (
        (REPOSITORY_ROOT / "packaging/chaffd.service").read_text().split("[Service]")
    )
    assert "\nStartLimitIntervalSec=0\n" in unit_section and "\nRestartSec=" in service_section


SENT_MAIL_HEADERS = {"User": "pat@example.org", "Rcpt": "friend@example.com"}


@contextlib.contextmanager
def lock_store(path):
    with contextlib.closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        yield


def test_shutdown_runs_exit_handlers(sample_trained_chaff):
    # The leak check is an exit handler, as are the finalizers that the dynamic loader reports.
    sample_trained_chaff.env["LD_DEBUG"] = "files"
    with contextlib.ExitStack() as stack, Server(sample_trained_chaff) as server:
        for protocol in server.ports:
            stack.enter_context(server.open_connection(protocol))
        server.check_message(HAM)
    assert "calling fini" in server.log_path.read_text()


def test_blocked_writer_does_not_block_shutdown(sample_trained_chaff):
    with lock_store(sample_trained_chaff.db), Server(sample_trained_chaff) as server:
        server.send_http_request("POST", "/checkv2", HAM, SENT_MAIL_HEADERS)
    assert "background work is unfinished" in server.log_path.read_text()


def test_health_check_fails_while_a_writer_is_blocked(sample_trained_chaff):
    def get_statuses():
        return [server.send_http_request("GET", "/health")[0] for server in (learner, recorder)]

    chaff = sample_trained_chaff
    with Server(chaff).enable_learning() as learner, Server(chaff) as recorder:
        with lock_store(chaff.db):
            recorder.send_http_request("POST", "/checkv2", HAM, SENT_MAIL_HEADERS)
            assert get_statuses() == [200, 200]
            assert learner.learn_message("ham", HAM) == 503
            assert get_statuses() == [503, 503]
            assert b"chaff.db: a write has been" in learner.send_http_request("GET", "/health")[1]
        wait_until(lambda: get_statuses() == [200, 200])
