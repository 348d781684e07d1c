"""A TCP proxy on loopback that counts and delays bytes, and can close or stall connections."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable


def run_in_background(function: Callable[..., None], *arguments: object) -> None:
    def run_function() -> None:
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=run_function, daemon=True).start()


class TcpProxy:
    def __init__(self, target_port: int, delay_seconds: float = 0) -> None:
        """`delay_seconds` applies in each direction."""
        self.target_port, self.delay_seconds = target_port, delay_seconds
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.byte_count = self.connection_count = 0
        self.client_data = b""
        self.sockets: list[socket.socket] = []
        self.stalled_connection = -1
        # Called with each chunk before it is forwarded.
        self.on_chunk: Callable[[bytes], None] = lambda chunk: None
        run_in_background(self.accept_connections)

    def __enter__(self) -> "TcpProxy":
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.close_connections()

    def accept_connections(self) -> None:
        while True:
            client, _ = self.listener.accept()
            upstream = socket.create_connection(("127.0.0.1", self.target_port))
            self.sockets += [client, upstream]
            self.connection_count += 1
            for source, destination in ((client, upstream), (upstream, client)):
                destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                chunks: queue.Queue[tuple[float, bytes]] = queue.Queue(1000)
                run_in_background(
                    self.receive_chunks, source, chunks, source is client, self.connection_count
                )
                run_in_background(self.send_chunks, destination, chunks)

    def receive_chunks(
        self,
        source: socket.socket,
        chunks: queue.Queue[tuple[float, bytes]],
        is_from_client: bool,
        connection_id: int,
    ) -> None:
        try:
            while chunk := source.recv(1 << 18):
                self.byte_count += len(chunk)
                self.client_data += chunk if is_from_client else b""
                self.on_chunk(chunk)
                if connection_id != self.stalled_connection:
                    chunks.put((time.monotonic() + self.delay_seconds, chunk))
        finally:
            chunks.put((0, b""))

    def send_chunks(
        self, destination: socket.socket, chunks: queue.Queue[tuple[float, bytes]]
    ) -> None:
        for send_time, chunk in iter(chunks.get, (0, b"")):
            time.sleep(max(0, send_time - time.monotonic()))
            destination.sendall(chunk)
        destination.shutdown(socket.SHUT_RDWR)

    def stall_connection(self) -> None:
        self.stalled_connection = self.connection_count

    def close_connections(self) -> None:
        while self.sockets:
            with contextlib.suppress(OSError, IndexError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)
