"""Removals on either side while a server is out of its cluster."""

import pytest

from cluster import train_in_bulk, wait_for_convergence
from server import Server, requires_servers, wait_until
from support import HAM, SPAM, execute_sql, make_message

pytestmark = requires_servers
SENT_TEMPLATE = b"From: me@example.org\nTo: %s@example.net\n\nHello"


def get_stats(server, user=None):
    return server.chaff.run_json("stats", *(("--users", "users", "--user", user) if user else ()))


def expire_tombstones(postgres, start_node):
    postgres.execute_sql("UPDATE chaff_ledger SET time = time - 100 * 86400e6 WHERE label = -1")
    start_node("expiring")
    wait_until(lambda: not postgres.execute_sql("SELECT 1 FROM chaff_ledger WHERE label = -1"))


@pytest.mark.parametrize("absence", ["leave", "standalone", "offline"])
def test_removals_on_both_sides_survive_a_rejoin(postgres, start_node, absence):
    first, second = servers = [start_node("a"), start_node("b")]
    train_in_bulk(first.chaff, "ham", range(10))
    for name in (b"pat", b"kim", b"lee"):
        first.chaff("train", "--sent", "-", stdin=SENT_TEMPLATE % name)
        first.learn_message("ham", HAM, name.decode())
    wait_for_convergence(servers, (0, 13), "lee")  # Sent mail counts as ham.
    first.kill_process()
    if absence == "leave":
        first.chaff("leave")
    if absence == "standalone":
        with Server(first.chaff, "--users", "users").enable_learning() as server:
            assert server.learn_message("spam", SPAM, "pat") == 200
    for number, (server, name) in enumerate(zip(servers, ("pat", "kim"))):
        server.chaff("forget", "-", stdin=make_message("ham", number))
        server.chaff("forget", "-", stdin=SENT_TEMPLATE % name.encode())
        server.chaff("remove-user", name, "--users", "users")
        server.chaff("train", "--spam", "-", stdin=make_message("spam", number))
    wait_for_convergence([second], (1, 11))
    expire_tombstones(postgres, start_node)
    first.start_process()
    wait_for_convergence(servers, (2, 9))
    for server in servers:
        assert get_stats(server)["correspondents"] == 1
        ham_counts = [get_stats(server, user)["ham_messages"] for user in ("pat", "kim", "lee")]
        assert ham_counts == [0, 0, 1]
        server.chaff("check")


def test_user_whose_store_never_joined_is_removed_on_rejoin(start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    wait_for_convergence(servers, (0, 0))
    first.kill_process()
    second.learn_message("ham", HAM, "pat")
    with Server(first.chaff, "--users", "users").enable_learning() as server:
        server.learn_message("spam", SPAM, "pat")
    assert first.chaff.run_json("remove-user", "pat", "--users", "users")["in_cluster"]
    first.start_process()
    wait_until(lambda: get_stats(second, "pat")["ham_messages"] == 0)


def test_former_member_refills_a_rolled_back_database(postgres, start_node):
    server = start_node("a")
    train_in_bulk(server.chaff, "ham", range(5))
    server.chaff("forget", "-", stdin=make_message("ham", 0))
    wait_for_convergence([server], (0, 4))
    postgres.execute_sql("UPDATE chaff_owners SET expired_sequence = 1")
    postgres.run_program("pg_dump", "--clean", "--file=dump", postgres.url)
    train_in_bulk(server.chaff, "spam", range(3))
    wait_for_convergence([server], (3, 4))
    server.kill_process()
    server.chaff("leave")
    server.chaff("forget", "-", stdin=make_message("ham", 1))
    postgres.run_program("psql", "--file=dump", postgres.url)
    wait_for_convergence([server.start_process(), start_node("b")], (3, 3))


def test_repaired_former_member_resends_and_refetches_all_records(postgres, start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    train_in_bulk(first.chaff, "ham", range(6))
    first.chaff("forget", "-", stdin=make_message("ham", 0))
    wait_for_convergence(servers, (0, 5))
    expire_tombstones(postgres, start_node)
    first.kill_process()
    first.chaff("leave")
    first.chaff("train", "--spam", "-", stdin=SPAM)
    execute_sql(first.chaff.db, "UPDATE outbox SET identity = 7")
    execute_sql(first.chaff.db, "UPDATE ledger SET time = 0 WHERE id = 3")
    first.chaff("refit")
    wait_for_convergence([first.start_process(), second], (1, 5))
