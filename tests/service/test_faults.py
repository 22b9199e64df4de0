"""Load, limits and faults. A stopped (SIGSTOP) worker stands in for a slow or a hung one."""

import json
import os
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest

from surface_layout.models.store import find_models, open_model, save_model
from surface_layout_client import Client, ServiceError
from tests.servers import COMMAND, free_port, is_gone, running_server, wait_until


@pytest.fixture(scope="module")
def small():
    with running_server("--queue-size", 1, "--max-upload-mb", 1, "--upload-timeout-s", 1) as server:
        yield server


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as pool:
        yield pool


@contextmanager
def paused(server):
    (worker,) = server.workers()
    worker.suspend()
    try:
        yield worker
    finally:
        if worker.is_running():
            worker.resume()


def begin_upload(server, length, content=b""):
    return server.connect(b"POST /v1/layout HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % length + content)


def test_beyond_the_queue_comes_a_refusal_that_the_client_waits_out(small, jpeg, threads):
    with Client(small.url, retries=30) as patient, Client(small.url, retries=0) as hasty:
        with paused(small):
            admitted = [threads.submit(hasty.layout, jpeg) for _ in range(2)]
            wait_until(lambda: small.metric("queue_depth") == 1)
            refused = small.http.post("/v1/layout", content=jpeg)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert small.http.get("/healthz").status_code == small.http.get("/readyz").status_code == 200
            retried = threads.submit(patient.layout, jpeg)
            wait_until(lambda: small.metric('requests_total{path="/v1/layout",status="503"}') >= 2)
        assert all(one.result().labels for one in [*admitted, retried])


@pytest.mark.parametrize("chunked", [False, True])
def test_a_refusal_reaches_a_client_that_is_still_uploading(small, chunked):
    body = [bytes(2**20)] * 40  # urllib sends all of it before it reads
    request = urllib.request.Request(f"{small.url}/v1/layout", iter(body) if chunked else b"".join(body))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(request)
    with refusal.value as response:
        assert response.code == 413 and "1 MB" in json.load(response)["detail"]


def test_a_declared_size_is_refused_before_any_byte(small):
    with begin_upload(small, 10**9) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_stalled_upload_loses_its_place(small):
    with begin_upload(small, 1000, b"abc") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
        wait_until(lambda: small.metric("admitted") == 0)


def test_work_for_a_client_that_left_is_dropped(small, jpeg, threads):
    done = small.metric('stage_seconds_count{stage="decode"}')
    with paused(small):
        first = threads.submit(small.http.post, "/v1/layout", content=jpeg)
        wait_until(lambda: small.metric("admitted") == 1)
        with begin_upload(small, len(jpeg), jpeg):
            wait_until(lambda: small.metric("queue_depth") == 1)
        wait_until(lambda: small.metric("queue_depth") == 0)
    assert first.result().status_code == 200
    assert small.metric('stage_seconds_count{stage="decode"}') == done + 1


def test_a_killed_worker_costs_only_its_own_request(small, jpeg, threads):
    restarts = small.metric("worker_restarts_total")
    with paused(small) as worker:
        requests = [threads.submit(small.http.post, "/v1/layout", content=jpeg) for _ in range(2)]
        wait_until(lambda: small.metric("queue_depth") == 1)
        worker.kill()
        wait_until(lambda: not small.is_ready())
    assert sorted(request.result().status_code for request in requests) == [200, 503]

    small.workers()[0].kill()  # while idle, it costs none
    wait_until(lambda: small.metric("worker_restarts_total") == restarts + 2)
    assert small.http.post("/v1/layout", content=jpeg).status_code == 200


def test_a_hung_worker_is_replaced_and_none_outlives_the_server(jpeg):
    with running_server("--deadline-s", 2) as server:
        with paused(server) as hung:
            assert server.http.post("/v1/layout", content=jpeg).status_code == 504
            wait_until(lambda: is_gone(hung))
        wait_until(server.is_ready)
        assert server.http.post("/v1/layout", content=jpeg).status_code == 200
        with paused(server) as worker:
            server.process.kill()
            wait_until(lambda: is_gone(worker))


def test_sigterm_drains(jpeg, threads):
    with running_server() as server:
        with paused(server) as worker:
            requests = [threads.submit(server.http.post, "/v1/layout", content=jpeg) for _ in range(3)]
            wait_until(lambda: server.metric("queue_depth") == 2)
            server.process.terminate()
            worker.terminate()  # as systemd does, to the whole group
            time.sleep(0.5)
        assert [request.result().status_code for request in requests] == [200] * 3
        assert server.process.wait(20) == 0 and is_gone(worker)


def test_key_cors_and_loopback(jpeg):
    environment = {"SURFACE_LAYOUT_API_KEY": "s3cret", "SURFACE_LAYOUT_CORS_ORIGINS": "http://app.test"}
    with running_server(environment=environment) as server:
        listening = [
            one.laddr.ip for one in psutil.Process(server.process.pid).net_connections() if one.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"]
        assert [server.http.get(path).status_code for path in ("/v1/models", "/metrics", "/healthz", "/")] == [
            401,
            401,
            200,
            200,
        ]
        refused = server.http.post("/v1/layout", content=jpeg, headers={"Origin": "http://app.test"})
        assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, "http://app.test")
        with Client(server.url, api_key="s3cret") as client, client.stream() as stream:
            stream.send(jpeg)
            assert stream.receive(30).boundaries and client.layout(jpeg).labels
        with (
            Client(server.url, api_key="wrong") as client,
            client.stream() as stream,
            pytest.raises(ServiceError, match="401"),
        ):
            stream.receive(30)
        assert "s3cret" not in server.log.read_text()


@pytest.mark.parametrize("fault", ["missing", "damaged", "newer"])
def test_a_bad_model_stops_start_up(tmp_path, fault):
    model = shutil.copytree(find_models()["paper"], tmp_path / "mine")
    if fault == "missing":
        (model / "labels.npz").unlink()
    elif fault == "damaged":
        (model / "labels.npz").write_bytes(b"junk")
    else:
        (model / "manifest.json").write_text('{"format_version": 99}')
    assert {"missing": "labels.npz", "damaged": "checksum", "newer": "Upgrade"}[fault] in refusal("--models", model)


def refusal(*arguments, **variables):
    command = [*COMMAND, "serve", "--port", str(free_port()), "--workers", "1", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ | variables)
    assert run.returncode in (1, 2) and "Traceback" not in run.stderr
    return run.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--api-key", ""], "key is empty"),
        (["--deadline-s", "inf"], "--deadline-s"),
        (["--max-upload-mb", "nan"], "--max-upload-mb"),
        (["--only", "quick"], "no model 'quick'"),
        (["--device", "tpu"], "'tpu' is not available"),
    ],
)
def test_a_bad_setting_stops_start_up(arguments, cause):
    assert cause in refusal(*arguments)


def test_an_empty_key_in_the_environment_stops_start_up():
    assert "key is empty" in refusal(SURFACE_LAYOUT_API_KEY="")


def test_a_fault_in_the_warm_up_is_named(tmp_path):
    fast = open_model("fast")
    save_model(replace(fast, files={"network.onnx": b"junk"}), tmp_path / "mine")
    printed = refusal("--models", tmp_path / "mine", "--only", "mine")
    assert "protobuf" in printed.lower() and "memory" not in printed


def test_sigterm_gives_each_photo_left_in_a_batch_an_error_line(jpeg, threads):
    with running_server("--only", "paper", "--deadline-s", 1) as server, paused(server):
        batch = threads.submit(server.http.post, "/v1/layout/batch?model=paper", files=[("image", jpeg)] * 30)
        wait_until(lambda: server.metric("queue_depth") == 1)
        server.process.terminate()
        lines = [json.loads(line) for line in batch.result().iter_lines()]
    assert [line["index"] for line in lines] == list(range(30)) and "stopping" in lines[-1]["error"]["detail"]
