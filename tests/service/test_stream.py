import json

import pytest
from websockets.sync.client import connect

from surface_layout_client import Client, ServiceError
from tests.servers import wait_until
from tests.synthetic import View

CAMERA = {"camera": View(focal=512.0).camera_info(), "height_m": 1.5, "pitch_deg": 3}


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


def test_a_frame_gives_what_http_gives_with_its_own_stamp(client, jpeg):
    with client.stream(**CAMERA) as stream:
        stream.send(jpeg, stamp=(5, 6))
        first = stream.receive(30)
        stream.send(jpeg)
        second = stream.receive(30)
    assert first.json["scan"] == client.navigation(jpeg, stamp_sec=5, stamp_nanosec=6, **CAMERA).json["scan"]
    assert (second.json["frame"], second.json["scan"]["header"]["stamp"]) == (1, {"sec": 0, "nanosec": 0})


def test_the_newest_frame_wins(server, client, jpeg):
    dropped = server.metric("dropped_frames_total")
    with client.stream(**CAMERA) as stream:
        for worker in server.workers():
            worker.suspend()
        try:
            for number in range(20):
                stream.send(jpeg, stamp=(number, 0))
            wait_until(lambda: server.metric("dropped_frames_total") >= dropped + 18)
        finally:
            for worker in server.workers():
                worker.resume()
        replies = [stream.receive(30).json]
        if replies[0]["frame"] != 19:
            replies.append(stream.receive(30).json)
    assert replies[-1]["frame"] == replies[-1]["scan"]["header"]["stamp"]["sec"] == 19
    wait_until(lambda: server.metric("admitted") == 0)


def test_a_bad_frame_fails_alone_and_bad_settings_close(client, jpeg):
    with client.stream() as stream:
        stream.send(b"not a photo")
        with pytest.raises(ServiceError, match="415"):
            stream.receive(30)
        stream.send(jpeg)
        assert stream.receive(30).json["frame"] == 1
        stream.configure(height_m=-1)
        with pytest.raises(ServiceError, match="height_m"):
            stream.receive(30)
        with pytest.raises(ConnectionError):
            stream.receive(30)


def test_other_origins_are_refused(server):
    with connect(f"ws://127.0.0.1:{server.port}/v1/layout/stream", origin="http://other.test") as socket:
        assert json.loads(socket.recv(30))["error"]["status"] == 403
