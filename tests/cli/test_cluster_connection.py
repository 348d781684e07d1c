"""A hung PostgreSQL backend, and a connection pooler."""

import os
import signal
import subprocess

import pytest

from cluster import train_in_bulk, wait_for_convergence
from server import requires_servers, wait_until
from support import REPOSITORY_ROOT, SPAM, write_file

pytestmark = requires_servers


@pytest.fixture
def pooler_url(postgres):
    """The URL of a PgBouncer in transaction mode, whose clients all share one backend."""
    program = REPOSITORY_ROOT / "build/unpacked/usr/sbin/pgbouncer"
    directory = postgres.directory
    write_file(directory / "pooler-users", '"chaff" ""\n')
    config = write_file(
        directory / "pooler.ini",
        f"[databases]\npostgres = host={directory}\n"
        f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = 6432\n"
        f"auth_type = trust\nauth_file = {directory}/pooler-users\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n",
    )
    user_arguments = ["--user", postgres.user] if postgres.user else []
    with subprocess.Popen([program, "--quiet", *user_arguments, config]) as process:
        try:
            wait_until((directory / ".s.PGSQL.6432").exists)
            yield postgres.url + "&port=6432"
        finally:
            process.kill()


def test_pooled_cluster_replicates_and_leaves_no_session_state(postgres, pooler_url, start_node):
    servers = [start_node(name, pooler_url) for name in "ab"]
    for server, label in zip(servers, ("spam", "ham")):
        train_in_bulk(server.chaff, label, range(20))
    wait_for_convergence(servers, (20, 20))
    sql = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"
    assert postgres.run_program("psql", "-At", "-c", sql, pooler_url) == ""


def test_hung_backend_times_out_and_the_server_reconnects(postgres, start_node):
    server = start_node("a")
    wait_for_convergence([server], (0, 0))
    backend_id = int(
        postgres.execute_sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'chaffd'")
    )
    os.kill(backend_id, signal.SIGSTOP)
    try:
        assert server.learn_message("spam", SPAM) == 200
        sql = "SELECT 1 FROM chaff_ledger WHERE label = 1"
        wait_until(lambda: server.get_metrics().get("chaff_cluster_timeouts_total"), 40)
        wait_until(lambda: postgres.execute_sql(sql))
        assert "no response within the timeout of 20s" in server.log_path.read_text()
    finally:
        os.kill(backend_id, signal.SIGCONT)
