"""Cluster databases that earlier releases wrote."""

import shutil
import struct
import subprocess

import pytest

from cluster import wait_for_convergence
from server import requires_servers, wait_until
from support import RELEASE_0_1_DATA, RELEASE_0_2_DATA, SAMPLE_DIRECTORY, Chaff, write_file

pytestmark = requires_servers
FILE_SQL = "SELECT pg_relation_filepath('chaff_features')"


def load_dump(postgres, data_directory):
    dump = shutil.copy(data_directory / "cluster.sql", postgres.directory)
    postgres.run_program("psql", "--file", dump, postgres.url)


def read_id_groups(postgres, column_name):
    """Returns each row's lists of feature ids, by the row's key."""
    sql = f"SELECT owner, identity, encode({column_name}, 'hex') FROM chaff_features"
    rows = {}
    for line in postgres.execute_sql(sql).splitlines():
        key, _, text = line.rpartition("|")
        values = [value for (value,) in struct.iter_unpack("<I", bytes.fromhex(text))] or [0]
        ids = iter(values[1 + 2 * values[0] :])
        rows[key] = [[next(ids) for _ in range(size)] for size in values[2 : 1 + 2 * values[0] : 2]]
    return rows


def wait_for_migration(postgres):
    wait_until(lambda: postgres.execute_sql("SELECT schema_version FROM chaff_cluster") == "3")


@pytest.mark.parametrize("data_directory", [RELEASE_0_1_DATA, RELEASE_0_2_DATA], ids=["1", "2"])
def test_migration_keeps_every_row_and_no_word_order(postgres, start_node, data_directory):
    load_dump(postgres, data_directory)
    # Copies for other owners, so that the table has several pages.
    postgres.execute_sql(
        "INSERT INTO chaff_features SELECT int4send(number), identity, packed "
        "FROM chaff_features, generate_series(1, 50) number WHERE owner = ''"
    )
    old_rows = read_id_groups(postgres, "packed")
    old_file = postgres.directory / "data" / postgres.execute_sql(FILE_SQL)
    start_node("new")
    wait_for_migration(postgres)
    new_rows = read_id_groups(postgres, "sorted")
    assert new_rows.keys() == old_rows.keys() and new_rows != old_rows
    for key, groups in new_rows.items():
        assert list(map(sorted, groups)) == list(map(sorted, old_rows[key]))
        assert all(ids[1:] == sorted(ids[1:]) for ids in groups)
    postgres.execute_sql("CHECKPOINT")
    assert not old_file.exists()
    with pytest.raises(subprocess.CalledProcessError):
        postgres.execute_sql("UPDATE chaff_features SET packed = ''")


@pytest.mark.parametrize("data_directory", [RELEASE_0_1_DATA, RELEASE_0_2_DATA], ids=["1", "2"])
def test_migrated_cluster_gives_the_same_verdicts(tmp_path, postgres, start_node, data_directory):
    def get_verdicts(chaff):
        return [line["verdict"] for line in chaff.run_json_lines("scan", SAMPLE_DIRECTORY / "new")]

    load_dump(postgres, data_directory)
    member = Chaff(tmp_path / "old")
    write_file(member.db, (data_directory / "member.db").read_bytes())
    expected_verdicts, expected_counts = get_verdicts(member), member.get_message_counts()
    servers = [start_node("old"), start_node("new")]
    wait_for_convergence(servers, expected_counts, "user@example.org")
    wait_for_migration(postgres)
    for server in servers:
        assert get_verdicts(server.chaff) == expected_verdicts
        server.chaff("check")


def test_migration_outlasts_the_call_timeout_while_mail_is_classified(
    tmp_path, postgres, start_node
):
    load_dump(postgres, RELEASE_0_2_DATA)
    postgres.execute_sql(
        "CREATE FUNCTION delay_drop() RETURNS event_trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_sleep(22); END'; CREATE EVENT TRIGGER delay_drop ON ddl_command_start "
        "WHEN TAG IN ('DROP TABLE') EXECUTE FUNCTION delay_drop()"
    )
    write_file(Chaff(tmp_path / "old").db, (RELEASE_0_2_DATA / "member.db").read_bytes())
    server = start_node("old")
    assert server.check_message(b"Subject: hello\n\nHello")["verdict"]
    assert postgres.execute_sql("SELECT schema_version FROM chaff_cluster") == "2"
    wait_until(lambda: "synchronized" in server.log_path.read_text(), 60)
    assert server.get_metrics()["chaff_cluster_timeouts_total"] == 0
