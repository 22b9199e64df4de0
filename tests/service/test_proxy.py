"""The shipped nginx configuration in front of two real servers. Only addresses and paths are changed."""

import shutil
import subprocess
from pathlib import Path

import httpx
import numpy as np
import pytest

from surface_layout_client import Client
from tests.servers import free_port, running_server, wait_until
from tests.synthetic import encode


def test_two_replicas_behind_nginx(tmp_path, jpeg):
    if not shutil.which("nginx"):
        pytest.skip("needs nginx on the PATH")
    port = free_port()
    with running_server() as first, running_server() as second:
        text = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
        upstreams = f"server 127.0.0.1:{first.port}; server 127.0.0.1:{second.port};"
        for old, new in [
            ("server layout:8000;", upstreams),
            ("listen 8080", f"listen 127.0.0.1:{port}"),
            ("/tmp/", f"{tmp_path}/"),
        ]:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "nginx.conf").write_text(text)
        command = ["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf", "-g", "daemon off; master_process off;"]
        with subprocess.Popen(command) as nginx, Client(f"http://127.0.0.1:{port}") as client:
            try:
                wait_until((tmp_path / "nginx.pid").exists)
                large = encode(np.random.default_rng(0).integers(0, 255, (1000, 1000, 3), np.uint8))
                assert all(client.layout(photo, model="paper").labels for photo in (jpeg, jpeg, large, jpeg))
                assert first.metric('stage_seconds_count{stage="decode"}') and second.metric(
                    'stage_seconds_count{stage="decode"}'
                )
                assert len(list(client.batch([jpeg] * 3))) == 3
                with client.stream() as stream:
                    stream.send(jpeg)
                    assert stream.receive(30).boundaries
                refused = httpx.post(f"http://127.0.0.1:{port}/v1/layout", content=bytes(51 * 2**20), timeout=60)
                assert (refused.status_code, refused.json()["status"]) == (413, 413)
                first.process.kill()
                first.process.wait()
                assert all(client.layout(jpeg, model="paper").labels for _ in range(4))
            finally:
                nginx.kill()
