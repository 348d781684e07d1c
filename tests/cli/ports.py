"""Allocates loopback ports for the servers that tests start."""

import itertools
import os
import socket

# Below the kernel's ephemeral range, so that no client takes a port before its server binds it.
FIRST_PORT, BLOCK_SIZE, BLOCK_COUNT = 12000, 200, 100
# Parallel workers have nearby process ids, and so use different blocks.
_first_block_port = FIRST_PORT + os.getpid() % BLOCK_COUNT * BLOCK_SIZE
_candidate_ports = itertools.cycle(range(_first_block_port, _first_block_port + BLOCK_SIZE))


def find_free_port() -> int:
    for port in itertools.islice(_candidate_ports, BLOCK_SIZE):
        try:
            socket.create_server(("127.0.0.1", port)).close()
            return port
        except OSError:
            continue
    raise OSError(f"all {BLOCK_SIZE} ports from {_first_block_port} are in use")
