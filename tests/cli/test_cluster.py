import contextlib
import http.client
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import PROBE_MESSAGES, train_in_bulk, wait_for_convergence
from server import Server, requires_servers, wait_until
from support import (
    HAM,
    RELEASE_0_1_DATA,
    SPAM,
    Chaff,
    execute_sql,
    make_message,
    write_file,
)

pytestmark = requires_servers


def test_no_acknowledged_learn_request_is_lost_in_crashes(postgres, start_node):
    servers = [start_node(name) for name in "abc"]
    acknowledged = []

    def learn_with_retry(number):
        label = ("spam", "ham")[number % 2]
        while True:
            with contextlib.suppress(OSError, http.client.HTTPException):
                if servers[number % 3].learn_message(label, make_message(label, number)) == 200:
                    return acknowledged.append(number)
            time.sleep(0.05)

    with ThreadPoolExecutor(6) as pool:
        results = pool.map(learn_with_retry, range(420))
        for min_acknowledged, action in (
            (60, servers[1].kill_process),
            (0, servers[1].start_process),
            (150, postgres.crash_server),
            (230, servers[2].kill_process),
            (0, servers[2].start_process),
            (280, postgres.start_server),
        ):
            wait_until(lambda: len(acknowledged) >= min_acknowledged, 90)
            action()
        list(results)
    wait_for_convergence([*servers, start_node("late")], (210, 210))
    assert postgres.execute_sql("SELECT count(*) FROM chaff_ledger WHERE label >= 0") == "420"
    for server in servers:
        server.chaff("check")
        assert postgres.password not in server.log_path.read_text()


def test_commands_on_one_store_replicate_to_the_others(tmp_path, start_node):
    for name, numbers in (("a", range(200)), ("b", range(150, 250))):
        for label in ("spam", "ham"):
            train_in_bulk(Chaff(tmp_path / name), label, numbers)
    first, second = servers = [start_node("a"), start_node("b")]
    wait_for_convergence(servers, (250, 250))
    first.chaff("backup", "copy")
    first.chaff("train", "--ham", "-", stdin=make_message("spam", 1))
    second.chaff("forget", "-", stdin=make_message("spam", 2))
    wait_for_convergence(servers, (248, 251))
    first.chaff("restore", "copy")
    wait_for_convergence(servers, (248, 251))
    second.chaff("prune", "--max-messages", 300)
    wait_for_convergence([*servers, start_node("c")], (150, 150))


def test_conflicts_and_user_stores_converge_after_an_outage(postgres, start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    for label in ("spam", "ham"):
        train_in_bulk(first.chaff, label, range(150))
    wait_for_convergence(servers, (150, 150))
    postgres.crash_server()
    for server, label in ((first, "spam"), (second, "ham")):
        assert server.learn_message(label, PROBE_MESSAGES[0], "pat") == 200
        assert server.learn_message("ham", PROBE_MESSAGES[1], "pat") == 200
        server.chaff("refit")
    wait_until(lambda: first.get_metrics()["chaff_cluster_changes_unsent"] >= 2)
    assert first.get_metrics()["chaff_cluster_connected"] == 0
    assert first.check_message(PROBE_MESSAGES[2])["verdict"] == "spam"
    postgres.start_server()
    wait_for_convergence([*servers, start_node("c")], (150, 150), "pat")
    assert (
        first.check_message(PROBE_MESSAGES[1], "pat")["score"]
        < first.check_message(PROBE_MESSAGES[1])["score"]
    )


def test_newer_record_overrides_delayed_or_replayed_record(start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    train_in_bulk(first.chaff, "ham", range(3))
    wait_for_convergence(servers, (0, 3))
    first.kill_process()
    first.chaff("train", "--spam", "-", stdin=PROBE_MESSAGES[0])
    first.chaff("backup", "copy")
    for label, mail in (
        ("ham", PROBE_MESSAGES[0]),
        ("spam", make_message("ham", 0)),
        ("spam", PROBE_MESSAGES[1]),
    ):
        assert second.learn_message(label, mail) == 200
    # These two are local no-ops: this store has not received the last two learn requests.
    first.chaff("train", "--ham", "-", stdin=make_message("ham", 0))
    first.chaff("forget", "-", stdin=PROBE_MESSAGES[1])
    first.chaff.assert_fails("restore", "copy", expected_message="does not have yet", status=75)
    first.start_process()
    wait_for_convergence(servers, (0, 4))
    first.chaff("restore", "copy")
    wait_for_convergence(servers, (0, 4))


def test_nodes_converge_after_database_rollback(postgres, start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    train_in_bulk(first.chaff, "spam", range(5))
    wait_for_convergence(servers, (5, 0))
    postgres.run_program("pg_dump", "--clean", "--file=dump", postgres.url)
    first.chaff("forget", "-", stdin=make_message("spam", 0))
    train_in_bulk(second.chaff, "ham", range(2))
    wait_for_convergence(servers, (4, 2))
    for server in servers:
        server.kill_process()
    postgres.run_program("psql", "--file=dump", postgres.url)
    wait_for_convergence([first.start_process()], (5, 2))
    wait_for_convergence([first, second.start_process()], (5, 2))


def test_dropped_tables_are_repopulated(postgres, start_node):
    first = start_node("a")
    train_in_bulk(first.chaff, "spam", range(20))
    wait_for_convergence([first, start_node("b")], (20, 0))
    postgres.execute_sql(
        "DROP TABLE chaff_cluster, chaff_owners, chaff_batches, chaff_ledger, chaff_features"
    )
    wait_for_convergence([first, start_node("c")], (20, 0))


def test_newer_schema_is_rejected_and_password_is_never_printed(chaff, postgres, start_node):
    start_node("a")
    postgres.execute_sql("UPDATE chaff_cluster SET schema_version = 99")
    base_arguments = ["--http", "unix:h", "--cluster"]
    chaff.assert_fails(
        *base_arguments,
        postgres.url,
        program="chaffd",
        expected_message="schema version 99",
        status=78,
    )
    for url in ("postgresql://a:se@cret@localhost/db", "postgresql://a:cret%zz@localhost/db"):
        assert b"cret" not in chaff(*base_arguments, url, program="chaffd", status=64).stderr
    for argument in (postgres.url, f"--clustre={postgres.url}"):
        assert b"never" not in chaff(argument, program="chaffd", status=64).stderr


def test_verified_label_replicates_and_overrides_newer_unverified_label(start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    for label in ("spam", "ham"):
        train_in_bulk(first.chaff, label, range(150))
    wait_for_convergence(servers, (150, 150))
    second.kill_process()
    assert first.learn_message("ham", make_message("spam", 200)) == 200
    train_in_bulk(second.chaff, "spam", range(200, 220))
    second.start_process()
    wait_for_convergence(servers, (169, 151))
    for server in servers:
        assert server.check_message(make_message("spam", 200))["verdict"] == "ham"
        server.chaff("check")


def test_release_0_1_cluster_upgrades_in_place(tmp_path, postgres, start_node):
    dump = shutil.copy(RELEASE_0_1_DATA / "cluster.sql", postgres.directory)
    postgres.run_program("psql", "--file", dump, postgres.url)
    write_file(Chaff(tmp_path / "old").db, (RELEASE_0_1_DATA / "member.db").read_bytes())
    servers = [start_node("old"), start_node("new")]
    wait_for_convergence(servers, (24, 24), "user@example.org")
    for server in servers:
        assert (
            server.check_message(SPAM, "user@example.org")["score"]
            < server.check_message(SPAM)["score"]
        )
        server.chaff("check")
    # This training record was still in the outbox of the 0.1 node.
    assert servers[1].chaff.run_json("forget", "-", stdin=HAM)["forgotten"] == 1


def test_max_messages_limit_replicates(start_node):
    first, second = servers = [start_node("a"), start_node("b")]
    first.chaff("train", "--ham", "-", "--max-messages", 300_000, stdin=HAM)
    wait_for_convergence(servers, (0, 1))
    for server in (second, start_node("c")):
        wait_until(lambda: server.chaff.run_json("stats")["max_messages"] == 300_000)


@pytest.mark.parametrize("use_leave_command", [True, False])
def test_store_leaves_and_rejoins_cluster(start_node, use_leave_command):
    first, second = servers = [start_node("a"), start_node("b")]
    train_in_bulk(first.chaff, "ham", range(20))
    wait_for_convergence(servers, (0, 20))
    first.kill_process()
    first.chaff("forget", "-", stdin=make_message("ham", 0))
    first.chaff("train", "--spam", "-", stdin=SPAM)
    if use_leave_command:
        assert first.chaff.run_json("leave")["left"]
    else:
        with Server(first.chaff):
            pass
    train_in_bulk(first.chaff, "ham", range(20, 40))
    assert execute_sql(first.chaff.db, "SELECT sum(length(features)) FROM outbox") == [(0,)]
    first.chaff("backup", "copy")
    first.chaff("restore", "copy")
    wait_for_convergence([first.start_process(), second], (1, 39))


def test_deleted_user_store_is_fetched_again(start_node):
    server = start_node("a")
    server.learn_message("ham", SPAM, "pat")
    wait_for_convergence([server], (0, 0))
    (user_db,) = server.chaff.home.glob("users/*.db")
    for path in sorted(user_db.parent.iterdir(), reverse=True):
        path.unlink()
    stats_arguments = ["stats", "--json", "--db", user_db]
    wait_until(lambda: b'"ham_messages":1' in server.chaff(*stats_arguments, status=None).stdout)


def test_tombstones_expire_and_nodes_still_converge(postgres, start_node):
    first, offline_server = servers = [start_node("a"), start_node("b")]
    train_in_bulk(first.chaff, "ham", range(5))
    wait_for_convergence(servers, (0, 5))
    offline_server.kill_process()
    first.chaff("forget", "-", stdin=make_message("ham", 0))
    wait_for_convergence([first], (0, 4))
    postgres.execute_sql("UPDATE chaff_ledger SET time = time - 100 * 86400e6 WHERE label < 0")
    wait_for_convergence([first, start_node("c")], (0, 4))
    for table in ("chaff_ledger", "chaff_features"):
        assert postgres.execute_sql(f"SELECT count(*) FROM {table}") == "4"
    wait_for_convergence([first, offline_server.start_process()], (0, 4))


def test_database_reconnection_backs_off(chaff):
    with socket.create_server(("127.0.0.1", 0)) as database:
        url = f"postgresql://chaff@127.0.0.1:{database.getsockname()[1]}/db?sslmode=disable"
        database.settimeout(20)

        def accept_connections():
            for _ in range(7):
                database.accept()[0].close()
                yield time.monotonic()

        with ThreadPoolExecutor(1) as pool:
            times = pool.submit(lambda: list(accept_connections()))
            with Server(chaff, "--cluster", url + "&gssencmode=disable"):
                assert times.result()[-1] - times.result()[-2] > 1


def test_joining_store_does_not_lower_max_messages(tmp_path, start_node):
    first = start_node("a")
    train_in_bulk(first.chaff, "ham", range(150))
    Chaff(tmp_path / "b")("train", "--spam", "-", "--max-messages", 100, stdin=SPAM)
    servers = [first, start_node("b")]
    wait_for_convergence(servers, (1, 150))
    for server, mail in zip(servers, PROBE_MESSAGES):
        server.learn_message("spam", mail)
    wait_for_convergence(servers, (3, 150))


def test_refits_during_an_outage_do_not_accumulate_in_outbox(start_node):
    server = start_node("a")
    for label in ("spam", "ham"):
        train_in_bulk(server.chaff, label, range(50))
    wait_for_convergence([server], (50, 50))
    server.kill_process()
    for number in range(100, 110):
        server.chaff("train", "--ham", "-", stdin=make_message("ham", number))
    assert execute_sql(server.chaff.db, "SELECT count(*) FROM outbox")[0][0] <= 230
    wait_for_convergence([server.start_process(), start_node("b")], (50, 60))


def test_correspondents_replicate(tmp_path, start_node):
    def all_have_correspondent_count(count):
        return all(server.chaff.run_json("stats")["correspondents"] == count for server in servers)

    sent_template = b"From: me@example.org\nTo: %s@example.net\n\nHello"
    Chaff(tmp_path / "a")("train", "--sent", "-", stdin=sent_template % b"early")
    first, second = servers = [start_node("a"), start_node("b")]
    second.chaff("train", "--sent", "-", stdin=sent_template % b"late")
    wait_until(lambda: all_have_correspondent_count(2))
    assert second.check_message(b"From: early@example.net\n\nHello")["basis"] == "correspondent"
    first.learn_message("spam", b"From: late@example.net\n\nBuy")
    wait_until(lambda: all_have_correspondent_count(1))
    second.chaff("forget", "-", stdin=sent_template % b"early")
    wait_until(lambda: all_have_correspondent_count(0))


def test_removed_user_is_deleted_from_every_node_and_the_database(postgres, start_node):
    def is_empty(server):
        stats = server.chaff.run_json("stats", "--users", "users", "--user", "pat")
        return stats["ham_messages"] + stats["correspondents"] + stats["rescued"] == 0

    first, second, offline_server = servers = [start_node(name) for name in "abc"]
    for number, server in enumerate(servers):
        server.learn_message("ham", make_message("ham", number), "pat")
    first.learn_message("spam", SPAM, "kim")
    wait_for_convergence(servers, (0, 0), "pat")
    offline_server.kill_process()
    (user_db,) = offline_server.chaff(
        "--users", "users", "--store-of", "pat", program="chaffd"
    ).stdout.split()
    offline_server.chaff("train", "--db", user_db.decode(), "--ham", "-", stdin=HAM)
    assert first.chaff.run_json("remove-user", "pat", "--users", "users")["removed"] == 3
    wait_until(lambda: is_empty(second))
    offline_server.start_process()
    wait_until(lambda: all(map(is_empty, servers)))
    assert postgres.execute_sql("SELECT count(*) FROM chaff_ledger WHERE label >= 0") == "1"
    second.learn_message("ham", HAM, "pat")
    wait_until(lambda: not is_empty(first))
