import base64
import gzip
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from pydantic import TypeAdapter

from surface_layout_client import Client, LayoutResult, ServiceError, replies
from tests.synthetic import View, encode, street

MOUNT = "height_m=1.5&pitch_deg=3"


def valid(kind, reply):
    return TypeAdapter(kind).validate_python(reply)


def timeless(reply):
    return {name: value for name, value in reply.items() if name != "timing_ms"}


def assert_problem(response, status, cause):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in valid(replies.ProblemDetails, response.json())["detail"]


@pytest.mark.parametrize("model", ["default", "fast", "paper", "similar-scenes"])
def test_the_reply_follows_the_contract(server, jpeg, model):
    reply = server.http.post(f"/v1/layout?model={model}", files={"image": jpeg}).json()
    valid(replies.LayoutReply, reply)
    assert reply.keys() == {"model", "image", "maps", "confidence", "labels", "contours", "horizon", "timing_ms"}
    assert reply["image"] == reply["maps"] == {"width": 320, "height": 240}
    assert [contour["level"] for contour in reply["contours"]] == [0.75, 0.5, 0.25]
    modes = [
        Image.open(io.BytesIO(base64.b64decode(png))).mode
        for png in (reply["confidence"]["sky"], reply["labels"]["full"])
    ]
    assert modes == ["L", "P"]
    listed = {
        one["name"]: one["version"] for one in valid(replies.Models, server.http.get("/v1/models").json())["models"]
    }
    assert reply["model"] == {"name": model, "version": listed[model]}


def test_every_interface_and_worker_gives_the_same_result(server, jpeg, default, cli, tmp_path):
    expected = default.label(jpeg, seed=7).maps()
    with ThreadPoolExecutor(4) as threads:
        raw = list(threads.map(lambda _: server.http.post("/v1/layout?seed=7", content=jpeg).json(), range(4)))
    with Client(server.url) as client:
        pixels = np.array(Image.open(io.BytesIO(jpeg)))
        results = [*map(LayoutResult, raw), client.layout(pixels, seed=7), *client.batch([jpeg], seed=7)]
    for result in results:
        assert all((result.confidence[name] == plane).all() for name, plane in expected.confidence.items())
        assert (result.labels["full"] == expected.full).all()
    (tmp_path / "street.jpg").write_bytes(jpeg)
    cli("label", "street.jpg", "--seed", 7)
    assert (tmp_path / "layouts/street.jpg/confidence_navigable.png").read_bytes() == base64.b64decode(
        raw[0]["confidence"]["navigable"]
    )
    assert json.loads((tmp_path / "layouts/street.jpg/layout.json").read_text())["contours"] == raw[0]["contours"]


def test_include_and_max_size(server, jpeg):
    full = server.http.post("/v1/layout", content=jpeg).json()
    reply = server.http.post(
        "/v1/layout?include=overlay,contours&include=segmentations&max_size=100", content=jpeg
    ).json()
    assert reply.keys() == {"model", "image", "maps", "overlay", "contours", "segmentations", "timing_ms"}
    assert LayoutResult(reply).overlay.shape == (75, 100, 3) and len(reply["segmentations"]) == 15
    assert reply["contours"] == full["contours"]


def test_a_large_photo_has_capped_maps_and_contours_in_its_own_pixels(server):
    large = encode(Image.fromarray(street()[0]).resize((3200, 2400)), "JPEG")
    result = LayoutResult(server.http.post("/v1/layout", content=large).json())
    assert result.labels["main"].shape == (768, 1024)
    assert result.boundaries[0.5][-1, 0] > 3190 and result.boundaries[0.5][:, 1].min() > 900


def test_the_scene_prior(server, jpeg):
    reply = server.http.post("/v1/layout?model=similar-scenes&include=scene_prior", content=jpeg).json()
    support = LayoutResult({"confidence": reply["scene_prior"]}).confidence["support"]
    assert support[-20:].mean() > 4 * support[:20].mean()


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("layout?model=nope", 404, "default, fast, paper"),
        ("layout?max_size=0", 422, "max_size"),
        ("layout?max_size=99999", 422, "max_size"),
        ("layout?include=depth", 422, "include"),
        ("layout?include=scene_prior", 422, "similar-scenes"),
        ("layout?seed=-1", 422, "seed"),
        ("layout?method=magic", 422, "method"),
        ("layout?modle=paper", 422, "modle"),
        ("nowhere", 404, "/docs"),
        ("models", 405, "method"),
        (f"navigation?fx=0&{MOUNT}", 422, "fx"),
        (f"navigation?fx=3.6&{MOUNT}", 422, "millimetres"),
        (f"navigation?fx=nan&{MOUNT}", 422, "fx"),
        (f"navigation?fx=300&cx=640&{MOUNT}", 422, "cx"),
        (f"navigation?fx=300&hfov_deg=60&{MOUNT}", 422, "fx and hfov_deg"),
        (f"navigation?{MOUNT}", 422, "fx"),
        ("navigation?fx=300&pitch_deg=3", 422, "height_m"),
        ("navigation?fx=300&height_m=1", 422, "pitch_deg"),
        ("navigation?fx=300&height_m=1&pitch_deg=-60", 422, "no ground"),
        (f"navigation?fx=300&{MOUNT}&estimate_pose=true", 422, "estimate_pose"),
        (f"navigation?fx=300&{MOUNT}&resolution_m=0.005", 422, "resolution_m"),
        ("objects", 422, "boxes"),
    ],
)
def test_a_bad_option_names_the_cause(server, jpeg, path, status, cause):
    assert_problem(server.http.post(f"/v1/{path}", content=jpeg), status, cause)


def test_a_bad_body_names_the_cause(server, jpeg):
    def post(**request):
        return server.http.post("/v1/layout", **request)

    assert_problem(post(content=b""), 422, "empty")
    assert_problem(post(content=b"http://127.0.0.1/photo.jpg"), 415, "not an image")
    assert_problem(post(content=jpeg[: len(jpeg) // 2]), 422, "cut short")
    assert_problem(post(content=encode(np.zeros((31, 99), np.uint8))), 422, "at least 32")
    assert_problem(post(content=b"P5 20000 20000 255\n"), 413, "120 megapixels")
    assert_problem(post(files={"photo": jpeg}), 422, "`image`")
    assert_problem(post(files=[("image", jpeg), ("image", jpeg)]), 422, "batch")
    assert_problem(post(content=jpeg, headers={"content-type": "multipart/form-data; boundary=x"}), 400, "multipart")
    assert_problem(post(json={"image": "http://127.0.0.1/photo.jpg"}), 422, "No URL is fetched")
    assert_problem(post(json={"photo": ""}), 422, "`image`")
    assert_problem(post(content=base64.b64encode(jpeg)), 415, "base64 as the JSON")
    assert_problem(post(content=gzip.compress(jpeg), headers={"Content-Encoding": "gzip"}), 415, "compressed")
    assert_problem(post(files={"image": (None, jpeg)}), 422, "needs a filename")
    assert post(files={"image": ("notes.txt", jpeg, "text/plain")}).status_code == 200


def test_every_form_of_a_body_gives_the_same_reply(server, jpeg):
    def post(path="layout", **request):
        return timeless(server.http.post(f"/v1/{path}", **request).raise_for_status().json())

    expected, text = post(content=jpeg), base64.b64encode(jpeg).decode()
    for image in (text, f"data:image/jpeg;base64,{text}", base64.encodebytes(jpeg).decode(), text.rstrip("=")):
        assert post(json={"image": image}) == expected
    assert post(content=json.dumps({"image": text}).encode("utf-8-sig")) == expected
    http_2 = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABkAAQAAP__"}
    assert post(content=jpeg, headers=http_2) == post(files={"image": jpeg}, headers=http_2) == expected
    camera, path = View(focal=512.0).camera_info(), f"navigation?{MOUNT}"
    as_form = post(path, files={"image": jpeg, "camera": json.dumps(camera)})
    assert post(path, json={"image": text, "camera": camera}) == as_form
    assert len(server.http.post("/v1/layout/batch", json={"image": [text] * 2}).text.splitlines()) == 2


def test_the_docs_load_nothing_but_relative_paths(server):
    loaded = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", server.http.get("/docs").text)
    paths = [one for one in loaded if not one.startswith("data:")]
    assert len(paths) == 3 and not any(one.startswith(("/", "http")) for one in paths)
    assert all(server.http.get(f"/{one}").status_code == 200 for one in paths)
    assert server.http.get("/openapi.json").json()["servers"] == [{"url": "."}]


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([{"box": [1, 1, 9, 9], "score": 1, "class": "car"}, {"box": [1, 1, 9, 9]}], "box 1: score"),
        ([{"box": [0.1, 0.2, 0.4, 1.02], "score": 1, "class": "car"}], "in pixels"),
    ],
)
def test_a_bad_box_is_named(server, jpeg, boxes, cause):
    assert_problem(server.http.post("/v1/objects", files={"image": jpeg, "boxes": json.dumps(boxes)}), 422, cause)


def test_one_bad_photo_of_a_batch_fails_alone(server, jpeg):
    files = [("image", (name, content)) for name, content in [("a.jpg", jpeg), ("bäd.jpg", b"no"), ("c.jpg", jpeg)]]
    lines = [
        json.loads(line) for line in server.http.post("/v1/layout/batch?include=horizon", files=files).iter_lines()
    ]
    assert [(line["index"], line["filename"], "error" in line) for line in lines] == [
        (0, "a.jpg", False),
        (1, "bäd.jpg", True),
        (2, "c.jpg", False),
    ]
    with Client(server.url) as client:
        assert [type(one) for one in client.batch([b"no", jpeg], model="paper")] == [ServiceError, LayoutResult]


def test_navigation(server, jpeg):
    assert server.http.post("/v1/navigation", content=jpeg).json().keys() == {"model", "image", "contours", "timing_ms"}
    query = f"{MOUNT}&frame_id=<front>&stamp_sec=12&stamp_nanosec=34"
    simple = server.http.post(f"/v1/navigation?fx=256&{query}", content=jpeg).json()
    scan, grid, status = (valid(replies.NavigationReply, simple)[name] for name in ("scan", "grid", "ray_status"))
    assert scan["header"] == grid["header"] == {"stamp": {"sec": 12, "nanosec": 34}, "frame_id": "<front>"}
    steps = round((scan["angle_max"] - scan["angle_min"]) / scan["angle_increment"])
    assert len(scan["ranges"]) == len(status) == steps + 1
    assert [one is None for one in scan["ranges"]] == [one == "unknown" for one in status]
    assert all(scan["range_min"] <= one <= scan["range_max"] for one in scan["ranges"] if one)
    assert len(grid["data"]) == grid["info"]["width"] * grid["info"]["height"] and set(grid["data"]) == {-1, 0, 100}

    twice_as_large = json.dumps(View(focal=512.0).camera_info())
    calibrated = server.http.post(f"/v1/navigation?{query}", files={"image": jpeg}, data={"camera": twice_as_large})
    assert timeless(calibrated.json()) == timeless(simple)
    estimated = server.http.post("/v1/navigation?fx=256&height_m=1.5&estimate_pose=true", content=jpeg).json()
    assert estimated["pose"]["estimated"] and not simple["pose"]["estimated"]


def test_a_calibration_describes_the_upright_photo(server):
    upright = Image.fromarray(street()[0])
    exif = Image.Exif()
    exif[274] = 6
    turned = encode(upright.rotate(90, expand=True), exif=exif)

    def post(photo, size):
        return server.http.post(
            f"/v1/navigation?{MOUNT}", files={"image": photo, "camera": json.dumps(View(size).camera_info())}
        )

    assert timeless(post(turned, (640, 480)).json()) == timeless(post(encode(upright), (640, 480)).json())
    assert_problem(post(turned, (480, 640)), 422, "EXIF")
    assert_problem(post(turned, (640, 360)), 422, "aspect ratio")


def test_masks(server, jpeg):
    mask = np.zeros((120, 160), np.uint8)
    mask[100:] = 1
    camera = {"fx": 256, "height_m": 1.5, "pitch_deg": 3}
    with Client(server.url) as client:
        plain, masked = client.navigation(jpeg, **camera), client.navigation(jpeg, mask=mask, **camera)
        assert np.nanmin(masked.ray_start) > 1.3 * np.nanmin(plain.ray_start)
        with pytest.raises(ServiceError, match="Paint the robot white"):
            client.navigation(jpeg, mask=1 - mask, **camera)


@pytest.mark.parametrize("surface", ["navigable", "support"])
def test_a_covered_lens_gives_no_free_space(server, surface):
    with Client(server.url) as client:
        result = client.navigation(
            np.full((240, 320, 3), 90, np.uint8), hfov_deg=60, height_m=1, pitch_deg=20, surface=surface
        )
    assert set(result.ray_status) == {"unknown"} and (result.grid == -1).all()
    assert (result.boundaries[0.25][:, 1] == 240).all()


def test_operations(server, jpeg):
    before = server.metric('requests_total{path="/v1/layout",status="200"}')
    response = server.http.post(
        "/v1/layout", content=jpeg, headers={"X-Request-ID": "mine-1", "Origin": "http://other.test"}
    )
    assert response.headers["x-request-id"] == "mine-1" and "access-control-allow-origin" not in response.headers
    assert server.http.get("/healthz", headers={"X-Request-ID": '"<x>'}).headers["x-request-id"].isalnum()
    assert server.metric('requests_total{path="/v1/layout",status="200"}') == before + 1
    assert server.metric('stage_seconds_count{stage="superpixels"}') > 0
    entries = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [entry["status"] for entry in entries if entry.get("request_id") == "mine-1"] == [200]


def test_a_librarys_warning_in_a_worker_is_logged_as_json(server):
    damaged = encode(street()[0], "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x05\0\x12\x01")
    assert server.http.post("/v1/layout", content=damaged).status_code == 200
    entries = map(json.loads, server.log.read_text().splitlines())
    assert {entry["level"] for entry in entries if "Corrupt EXIF" in entry["message"]} == {"warning"}
