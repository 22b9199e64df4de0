"""A real server on loopback under load and faults. Each check prints its figures, and fails if it misses its bound."""

import asyncio
import gc
import io
import itertools
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
from PIL import Image
from websockets.sync.client import connect

from benchmarks.measuring import ONE_CORE, median_ms, milliseconds, peak_mb, print_table, run_parts, york_photos
from surface_layout_client import Client
from tests.servers import Server, running_server, wait_until
from tests.synthetic import encode


def memory_mb(server: Server) -> float:
    return sum(one.memory_info().rss for one in [psutil.Process(server.process.pid), *server.workers()]) / 2**20


def large_jpeg(size: tuple[int, int]) -> bytes:
    """A mosaic of real photos, so that every pixel holds real detail and the file is as large as a camera's."""
    mosaic, tiles = Image.new("RGB", size), itertools.cycle(york_photos())
    for corner in itertools.product(range(0, size[0], 640), range(0, size[1], 480)):
        mosaic.paste(Image.open(io.BytesIO(next(tiles))), corner)
    return encode(mosaic, "JPEG", quality=90)


def crowd() -> bool:
    photo = large_jpeg((2000, 1500))
    request = (
        b"POST /v1/layout HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(photo) + photo
    )

    async def ask(port: int) -> str:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        await writer.drain()
        reply = await reader.read()
        writer.close()
        return reply[9:12].decode() + " with Retry-After" * (b"\r\nretry-after:" in reply[:600])

    async def everyone(port: int) -> list[str]:
        return await asyncio.wait_for(asyncio.gather(*(ask(port) for _ in range(400))), 60)

    with running_server(workers=2) as server, ThreadPoolExecutor(1) as thread:
        before, health = memory_mb(server), []
        replies = thread.submit(asyncio.run, everyone(server.port))
        while not replies.done():
            health.append(milliseconds(server.http.get, "/healthz"))
            time.sleep(0.05)
        statuses = Counter(replies.result())
        peak = sum(map(peak_mb, [psutil.Process(server.process.pid), *server.workers()]))
    print(
        f"400 clients with 3 MP each: {dict(statuses)}; "
        f"{before:.0f} MB before, peak {peak:.0f} MB; "
        f"/healthz median {statistics.median(health):.0f} ms, worst {max(health):.0f} ms"
    )
    return statuses.keys() <= {"200", "503 with Retry-After"} and peak < 2 * before


def soak() -> bool:
    rng, photos = np.random.default_rng(0), york_photos()
    bodies = [
        encode(Image.open(io.BytesIO(photo)).resize(tuple(rng.integers(100, 900, 2))), kind)
        for photo in photos
        for kind in ("JPEG", "PNG", "WEBP")
    ]
    bodies += [b"", b"junk", photos[0][:5000], b"P5 20000 20000 255\n"] * 3
    paths = [
        "layout",
        "layout?model=paper",
        "layout?model=paper&include=overlay",
        "layout?model=similar-scenes",
        "layout?seed=x",
        "popup?model=paper",
    ]
    paths += ["navigation?model=paper&hfov_deg=60&height_m=1&estimate_pose=true"]
    work = [
        (paths[i], bodies[j])
        for i, j in zip(rng.integers(len(paths), size=5500), rng.integers(len(bodies), size=5500), strict=True)
    ]
    with running_server(workers=2) as server, ThreadPoolExecutor(4) as threads:

        def run(part: list) -> Counter:
            return Counter(threads.map(lambda one: server.http.post(f"/v1/{one[0]}", content=one[1]).status_code, part))

        run(work[:500])
        warm, statuses = memory_mb(server), run(work[500:])
        growth = memory_mb(server) / warm - 1
    print(f"5,000 mixed requests: {dict(statuses)}; memory {warm:.0f} MB after warm-up, then {growth:+.1%}")
    return growth < 0.1 and max(statuses) < 500


def kills() -> bool:
    photo, stop = york_photos()[0], threading.Event()
    with running_server(workers=2) as server, ThreadPoolExecutor(4) as threads:

        def ask() -> Counter:
            rounds = itertools.takewhile(lambda _: not stop.is_set(), range(2000))
            return Counter(server.http.post("/v1/layout", content=photo).status_code for _ in rounds)

        clients = [threads.submit(ask) for _ in range(4)]
        for _ in range(10):
            time.sleep(2)
            min(server.workers(), key=psutil.Process.create_time).kill()
        stop.set()
        statuses = sum((client.result() for client in clients), Counter())
        wait_until(lambda: server.metric("ready_workers") == 2)
        for worker in server.workers():
            worker.kill()
        resumed = milliseconds(wait_until, lambda: server.http.post("/v1/layout", content=photo).is_success) / 1000
    print(f"10 kills, 2 s apart: {dict(statuses)}; with all workers killed, service resumed in {resumed:.1f} s")
    return statuses.total() - statuses[200] <= 10 and resumed < 15


def scaling() -> bool:
    photos, rates = york_photos() * 8, []
    for workers in (1, 2):
        with running_server(workers=workers) as server, ThreadPoolExecutor(6) as threads:
            replies = threads.map(
                lambda photo, http=server.http: http.post("/v1/layout", content=photo).raise_for_status(), photos
            )
            rates.append(1000 * len(photos) / milliseconds(list, replies))
    print(f"Photos a second: {rates[0]:.1f} with one worker, {rates[1]:.1f} with two; {rates[1] / rates[0]:.2f} times")
    return rates[1] >= 1.8 * rates[0]


def sizes() -> bool:
    twelve = large_jpeg((4000, 3000))
    with running_server(prefix=ONE_CORE) as server:

        def post(photo: bytes, status: int = 200) -> None:
            assert server.http.post("/v1/layout", content=photo).status_code == status

        # In turn, so that a slow spell of the machine meets both.
        small, large = np.median([[milliseconds(post, one) for one in (photo, twelve)] for photo in york_photos()], 0)
        (worker,) = server.workers()
        bomb = encode(Image.new("1", (30000, 30000)))  # 900 MB once decoded
        worker.rlimit(psutil.RLIMIT_AS, (worker.memory_info().vms + 100 * 2**20,) * 2)
        refusal = milliseconds(post, bomb, 413)
    print(
        f"12 MP ({len(twelve) / 1e6:.1f} MB): {large:.0f} ms, {large / small:.2f} times 640×480; "
        f"900 MP refused in {refusal:.0f} ms"
    )
    return bool(large <= 2 * small) and refusal < 100


def formats() -> bool:
    """Each kind of file at the most megapixels that the service admits for it."""
    kinds = {
        "grey and alpha PNG": ("LA", "PNG", {"compress_level": 1}, 119),
        "16-bit PNG": ("I;16", "PNG", {"compress_level": 1}, 119),
        "JPEG": ("RGB", "JPEG", {}, 119),
        "progressive CMYK JPEG": ("CMYK", "JPEG", {"progressive": True}, 60),
        "TIFF in strips": ("RGBA", "TIFF", {"compression": "tiff_adobe_deflate"}, 119),
        "turned TIFF": ("RGB", "TIFF", {"compression": "tiff_lzw", "tiffinfo": {274: 6}}, 55),
        "WebP with alpha": ("RGBA", "WEBP", {"method": 0}, 59),
        "AVIF": ("RGB", "AVIF", {"speed": 10, "subsampling": "4:4:4"}, 50),
        "AVIF with alpha": ("RGBA", "AVIF", {"speed": 10, "subsampling": "4:4:4"}, 29),
    }
    rows, tile = [], Image.open(io.BytesIO(york_photos()[0])).reduce(8)
    tile.putalpha(200)
    for name, (mode, kind, settings, megapixels) in kinds.items():
        photo = encode(
            tile.convert("L" if mode == "I;16" else mode).convert(mode).resize((10_000, 100 * megapixels), 0),
            kind,
            **settings,
        )
        with running_server() as server:
            statuses = [
                server.http.post(path, content=photo).status_code for path in ("/v1/layout", "/v1/cutout?output=rgba")
            ]
            rows.append([name, megapixels, *statuses, round(peak_mb(server.workers()[0]))])
    print_table(["file", "megapixels", "layout", "cut-out", "the worker's peak, MB"], rows)
    return all(row[2] == 200 and row[-1] < 1000 for row in rows)


def _frames_per_s(client: Client, photo: bytes, seconds: float, model: str) -> float:
    with client.stream(model=model, fx=675, height_m=1.5, pitch_deg=0) as frames:
        started, count = time.perf_counter(), 0
        while time.perf_counter() < started + seconds:
            frames.send(photo)
            count += bool(frames.receive(10))
        return count / (time.perf_counter() - started)


def _keep_asking(server: Server, path: str, stop: threading.Event, **request: object) -> Counter:
    statuses = Counter()
    while not stop.is_set():
        response = server.http.post(path, **request)
        statuses[response.status_code] += 1
        stop.wait(int(response.headers.get("retry-after", 0)))
    return statuses


def robot_in_a_crowd() -> bool:
    photo, stop, shares = york_photos()[0], threading.Event(), []
    with running_server(workers=2) as server, Client(server.url) as client, ThreadPoolExecutor(41) as threads:
        alone = {model: _frames_per_s(client, photo, 4, model) for model in ("fast", "default")}
        others = [threads.submit(_keep_asking, server, "/v1/layout/batch", stop, files=[("image", photo)] * 30)]
        others += [threads.submit(_keep_asking, server, "/v1/layout", stop, content=photo) for _ in range(40)]
        try:
            time.sleep(1)
            for model, rate in alone.items():
                shares.append(_frames_per_s(client, photo, 6, model) / rate)
                print(
                    f"A stream with {model}: {rate:.1f} answers a second alone, and {shares[-1]:.0%} of that in a crowd"
                )
            connected = sum(_frames_per_s(client, photo, 0.01, "fast") > 0 for _ in range(20))
        finally:
            stop.set()
        statuses = sum((one.result() for one in others), Counter())
    print(f"It connected {connected} times in 20. The 40 photo clients and the batch got {dict(statuses)}")
    return min(shares) >= 0.8 and connected == 20 and statuses[200] > 50


def keyless_sockets() -> bool:
    photos = york_photos() * 3
    with running_server("--api-key", "k", workers=2) as server, ExitStack() as sockets:

        def post(photo: bytes) -> None:
            server.http.post("/v1/layout", content=photo, headers={"X-API-Key": "k"}).raise_for_status()

        before = median_ms(post, photos)
        for _ in range(200):
            sockets.enter_context(connect(f"ws://127.0.0.1:{server.port}/v1/layout/stream", close_timeout=0))
        beside = median_ms(post, photos)
    print(f"A request with the key takes {before:.0f} ms, and {beside:.0f} ms beside 200 WebSockets without one")
    return beside < 1.1 * before


def two_threads() -> bool:
    """The two servers take turns, so that a slow spell of the machine meets both."""
    photo, gains = york_photos()[0], {}
    with ExitStack() as stack:
        servers = [stack.enter_context(running_server("--threads", threads)) for threads in (1, 2)]
        clients = [stack.enter_context(Client(server.url)) for server in servers]
        for model in ("fast", "default"):
            rates = np.array([[_frames_per_s(client, photo, 1, model) for client in clients] for _ in range(7)])
            rate, gains[model] = np.median(rates[:, 0]), np.median(rates[:, 1] / rates[:, 0])
            print(f"A stream with {model}: {rate:.1f} answers a second; on two threads, {gains[model]:.2f} times")
    return gains["fast"] >= 1.4


def stream() -> bool:
    gc.freeze()  # this process has imported so much that its own collections would pause it for 50 ms
    photo, camera, sent = york_photos()[0], {"fx": 675, "height_m": 1.5, "pitch_deg": 0}, []
    with running_server(prefix=ONE_CORE) as server, Client(server.url) as client, client.stream(**camera) as frames:
        one_frame = median_ms(lambda frame: (frames.send(frame), frames.receive(5)), [photo] * 20)

        def feed() -> None:
            start = time.perf_counter()
            for number in range(310):  # it goes on past the last answer that is measured
                time.sleep(max(0, start + number / 30 - time.perf_counter()))
                sent.append(time.perf_counter())
                frames.send(photo)

        feeder = threading.Thread(target=feed)
        feeder.start()
        ages, number = [], 0
        while number < 299:
            number = frames.receive(5).json["frame"] - 20
            ages.append(1000 * (time.perf_counter() - sent[number]))
        feeder.join()
    print(
        f"Stream at 30 frames a second: {len(ages) / 10:.1f} answers a second; "
        f"one frame takes {one_frame:.0f} ms; "
        f"the oldest answer was {max(ages):.0f} ms old"
    )
    return max(ages) <= 2 * one_frame


if __name__ == "__main__":
    run_parts(crowd, soak, kills, scaling, sizes, formats, stream, robot_in_a_crowd, keyless_sockets, two_threads)
