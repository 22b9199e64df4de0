"""A real server on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

COMMAND = [sys.executable, "-m", "surface_layout"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log: Path
    http: httpx.Client

    @property
    def url(self):
        return str(self.http.base_url).rstrip("/")

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def connect(self, content=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        connection.sendall(content)
        return connection

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"surface_layout_{name}"))


@contextmanager
def running_server(*arguments, workers=1, port=None, host="127.0.0.1", prefix=(), environment=None):
    port = port or free_port()
    command = [*prefix, *COMMAND, "serve", "--port", str(port), "--workers", str(workers), *map(str, arguments)]
    command += ["--host", host] if host != "127.0.0.1" else []  # so that the default is tested too
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stderr=log, env=os.environ | (environment or {})) as process,
        httpx.Client(base_url=f"http://{host}:{port}", timeout=120, trust_env=False) as http,
    ):
        try:
            server = Server(port, process, Path(log.name), http)
            wait_until(server.is_ready, 600)
            yield server
        finally:
            process.kill()
