"""A network's round-trip time on loopback, through delay_relay.cpp."""

import contextlib
import os
import shlex
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


def compile_program(name: str, folder: Path, *flags: str) -> Path:
    """Compiles one of this folder's C++ sources."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    source, program = Path(__file__).with_name(f"{name}.cpp"), folder / name
    options = ["-std=c++20", "-O2", "-pthread", str(source), "-o", str(program), *flags]
    subprocess.run([*compiler, *options], check=True)
    return program


@dataclass(frozen=True)
class Delay:
    program: Path
    round_trip_ms: float

    @contextlib.contextmanager
    def before(self, server: str) -> Iterator[str]:
        """Gives the HOST:PORT that leads to the given one through the delay."""
        host, _, port = server.rpartition(":")
        command = [str(self.program), host, port, str(round(self.round_trip_ms * 1000))]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
            assert relay.stdout is not None
            own_port = relay.stdout.readline().decode().strip()
            if not own_port:
                raise OSError("the delay relay did not start")
            yield f"127.0.0.1:{own_port}"

    @contextlib.contextmanager
    def connection(self) -> Iterator[tuple[socket.socket, socket.socket]]:
        """Both ends of one connection through the delay: the client's, and the server's."""
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            self.before(f"127.0.0.1:{listener.getsockname()[1]}") as address,
            socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as client,
            listener.accept()[0] as server,
        ):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield client, server

    def measure(self, trips: int = 200, bulk_mib: int = 1024) -> tuple[float, float]:
        """What it really gives: the median round trip in ms, and one connection's GB/s."""
        with self.connection() as (client, server):
            seconds = []
            for _ in range(trips):
                started = time.perf_counter()
                client.sendall(b"ping")
                server.sendall(server.recv(4, socket.MSG_WAITALL))
                client.recv(4, socket.MSG_WAITALL)
                seconds.append(time.perf_counter() - started)

            def send() -> None:
                block = bytes(1 << 20)
                for _ in range(bulk_mib):
                    client.sendall(block)
                client.shutdown(socket.SHUT_WR)

            started, received, buffer = time.perf_counter(), 0, bytearray(1 << 20)
            threading.Thread(target=send, daemon=True).start()
            while count := server.recv_into(buffer):
                received += count
            rate = received / (time.perf_counter() - started) / 1e9
        return statistics.median(seconds) * 1e3, rate
