"""Clients that hold on to a connection, a place or a worker must not keep others out."""

import asyncio
import contextlib
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from surface_layout.service.job_queue import Entry, JobQueue
from surface_layout.service.stream import close_code
from surface_layout_client import Client
from tests.servers import running_server, wait_until
from tests.synthetic import encode, street

LAYOUT = "/v1/layout?model=paper"


@pytest.fixture(scope="module")
def keyed():
    """With 64 descriptors, and three places."""
    settings = ["--only", "paper", "--api-key", "k", "--queue-size", 2, "--upload-timeout-s", 2, "--deadline-s", 3]
    with running_server(*settings, prefix=["prlimit", "--nofile=64"]) as server:
        server.http.headers["X-API-Key"] = "k"
        yield server


def keyless(server):
    return connect(f"ws://127.0.0.1:{server.port}/v1/layout/stream?model=paper", close_timeout=0, max_size=None)


def is_closed(connection):
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(2**20):
            pass
    return True


def test_streams_without_the_key_hold_no_place(keyed, jpeg):
    with contextlib.ExitStack() as stack:
        for _ in range(18):
            stack.enter_context(keyless(keyed))
        assert keyed.metric("admitted") == 0 and keyed.http.post(LAYOUT, content=jpeg).status_code == 200
        with keyless(keyed) as browser:
            browser.send(json.dumps({"api_key": "k"}))
            browser.send(jpeg)
            assert json.loads(browser.recv(30))["frame"] == 0


def test_a_large_message_without_the_key_is_not_read(keyed):
    memory = psutil.Process(keyed.process.pid).memory_info
    before = memory().rss
    with keyless(keyed) as stream, pytest.raises(ConnectionClosed):
        stream.send('{"data":[' + "[0]," * 10**7 + "0]}"), stream.recv(30)
    assert memory().rss - before < 20 * 2**20


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        pytest.param('{"data":[' + "[0]," * 10**6 + "0]}", "200,000 values", id="wide"),
        pytest.param('{"camera":' + "[" * 1000 + "]" * 1000 + "}", "nested too deeply", id="deep"),
        pytest.param('{"camera":' + "[" * 9000 + "]" * 9000 + "}", "cannot be read", id="deeper"),
    ],
)
def test_json_that_would_cost_much_is_refused(keyed, message, cause):
    url = f"ws://127.0.0.1:{keyed.port}/v1/navigation/stream"
    with connect(url, additional_headers={"X-API-Key": "k"}) as stream:
        stream.send(message)
        problem = json.loads(stream.recv(30))["error"]
    assert problem["status"] in (413, 422) and cause in problem["detail"]
    assert cause in keyed.http.post("/v1/navigation?model=paper", content=message).json()["detail"]


def test_silent_connections_neither_last_nor_use_up_the_descriptors(keyed, jpeg):
    with contextlib.ExitStack() as stack:
        idlers = [stack.enter_context(keyed.connect(b"GET / HT" * (number % 2))) for number in range(100)]
        with Client(keyed.url, api_key="k", retries=0) as client:
            assert client.layout(jpeg, model="paper").labels
        assert all(map(is_closed, idlers))
    assert "Too many open files" not in keyed.log.read_text()


def test_a_reply_that_is_not_read_holds_its_place_and_then_is_dropped(keyed):
    photo = encode(street(0, (1600, 1200))[0], "JPEG")
    head = f"POST {LAYOUT}&include=overlay,confidence&max_size=4096 HTTP/1.1\r\nHost: x\r\nX-API-Key: k\r\n"
    left = keyed.metric('requests_total{path="/v1/layout",status="499"}')
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.connect(("127.0.0.1", keyed.port))
        connection.sendall(f"{head}Content-Length: {len(photo)}\r\n\r\n".encode() + photo)
        assert connection.recv(12) == b"HTTP/1.1 200"
        time.sleep(0.5)
        assert keyed.metric("admitted") == 1
        wait_until(lambda: keyed.metric("admitted") == 0)
    assert keyed.metric('requests_total{path="/v1/layout",status="499"}') == left + 1


def test_a_stream_connects_beside_a_full_queue_and_goes_first(keyed, jpeg):
    (worker,) = keyed.workers()
    with ThreadPoolExecutor(3) as threads, Client(keyed.url, api_key="k") as client:
        worker.suspend()
        try:
            photos = [threads.submit(keyed.http.post, LAYOUT, content=jpeg) for _ in range(3)]
            wait_until(lambda: keyed.metric("queue_depth") == 2)
            assert keyed.http.post(LAYOUT, content=jpeg).status_code == 503
            stream = client.stream(model="paper")
            stream.send(jpeg)
            wait_until(lambda: keyed.metric("queue_depth") == 3)
        finally:
            worker.resume()
        with stream:
            assert stream.receive(30).boundaries and not all(photo.done() for photo in photos)
        assert [photo.result().status_code for photo in photos] == [200] * 3


def test_a_live_stream_keeps_a_worker_and_photos_keep_the_last():
    async def order(workers, streams, kinds):
        queue = JobQueue()
        for stream in range(streams):
            queue.keep_live(stream)
        for kind in kinds:
            queue.add(Entry(kind, dict))
        return [entry and entry.kind for entry in (queue.take(workers) for _ in range(workers))]

    assert asyncio.run(order(2, 0, ["photo"] * 3)) == ["photo", "photo"]
    assert asyncio.run(order(2, 1, ["photo"] * 3)) == ["photo", None]
    assert asyncio.run(order(2, 1, ["photo", "photo", "frame"])) == ["frame", "photo"]
    assert asyncio.run(order(2, 5, ["photo"] * 3)) == ["photo", None]


def test_a_stream_closes_with_the_code_for_whose_fault_it_is():
    assert [close_code(status) for status in (422, 500, 503)] == [1008, 1011, 1013]
