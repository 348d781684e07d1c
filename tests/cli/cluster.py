"""Helpers for the tests of a cluster."""

import time

from server import wait_until
from support import make_mbox, make_message, write_file

PROBE_MESSAGES = [
    make_message(label, 9000 + number) for label in ("spam", "ham") for number in range(3)
]


def wait_for_convergence(servers, expected_counts, user=""):
    def get_state(server):
        metrics = server.get_metrics()
        return (
            (metrics["chaff_store_spam_messages"], metrics["chaff_store_ham_messages"]),
            metrics["chaff_cluster_changes_unsent"],
            [server.check_message(probe, user)["score"] for probe in PROBE_MESSAGES],
        )

    def has_converged():
        states = [get_state(server) for server in servers]
        time.sleep(0.5)
        return states[0][:2] == (expected_counts, 0) and all(
            state == states[0] for state in states + [get_state(server) for server in servers]
        )

    wait_until(has_converged, 60)


def train_in_bulk(chaff, label, numbers):
    chaff(
        "train",
        f"--{label}",
        write_file(chaff.home / "bulk", make_mbox(make_message(label, n) for n in numbers)),
    )
