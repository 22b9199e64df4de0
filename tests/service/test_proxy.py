"""The shipped nginx configuration in front of real servers. Only addresses and paths are changed."""

import shutil
import socket
import socketserver
import struct
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest

from surface_layout_client import Client
from tests.servers import free_port, running_server, wait_until
from tests.synthetic import encode


@contextmanager
def name_server(addresses):
    """Stands in for Docker's DNS. It answers every question with the addresses that the list then holds."""

    def answer(request, client, _):
        question, connection = request
        records = [struct.pack(">HHHIH", 0xC00C, 1, 1, 1, 4) + socket.inet_aton(one) for one in addresses]
        header = question[:2] + struct.pack(">5H", 0x8180, 1, len(records), 0, 0)
        connection.sendto(header + question[12:] + b"".join(records), client)

    with socketserver.UDPServer(("127.0.0.1", 0), answer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@contextmanager
def proxy(folder, replica_port, dns_port):
    port, text = free_port(), (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
    for old, new in [
        ("127.0.0.11 valid=5s", f"127.0.0.1:{dns_port} valid=1s"),
        ("layout:8000", f"layout:{replica_port}"),
        ("listen 8080", f"listen 127.0.0.1:{port}"),
        ("/tmp/", f"{folder}/"),
    ]:
        assert old in text
        text = text.replace(old, new)
    (folder / "nginx.conf").write_text(text)
    command = ["nginx", "-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off; master_process off;"]
    with subprocess.Popen(command) as nginx:
        try:
            wait_until((folder / "nginx.pid").exists)
            yield f"http://127.0.0.1:{port}"
        finally:
            nginx.kill()


def test_replicas_come_and_go_behind_nginx(tmp_path, jpeg):
    if not shutil.which("nginx"):
        pytest.skip("needs nginx on the PATH")
    port, addresses = free_port(), ["127.0.0.1"]
    with (
        running_server("--only", "default", port=port) as first,
        running_server("--only", "default", port=port, host="127.0.0.2") as second,
        name_server(addresses) as dns_port,
        proxy(tmp_path, port, dns_port) as url,
        Client(url) as client,
    ):
        assert client.layout(encode(np.random.default_rng(0).integers(0, 255, (1000, 1000, 3), np.uint8))).labels
        assert len(list(client.batch([jpeg] * 3))) == 3
        with client.stream() as stream:
            stream.send(jpeg)
            assert stream.receive(30).boundaries
        refused = httpx.post(f"{url}/v1/layout", content=bytes(51 * 2**20), timeout=60)
        assert (refused.status_code, refused.json()["status"]) == (413, 413)

        addresses.append("127.0.0.2")
        wait_until(lambda: client.layout(jpeg) and second.metric('stage_seconds_count{stage="decode"}'))
        first.process.kill()
        first.process.wait()
        assert all(client.layout(jpeg).labels for _ in range(6))
