import io
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import trimesh
from pydantic import TypeAdapter

from surface_layout.applications.boxes import read_boxes
from surface_layout.applications.objects import place_objects
from surface_layout.applications.popup import pop_up
from surface_layout.applications.viewpoint import find_viewpoint
from surface_layout.errors import OptionError
from surface_layout.geometry.lens import Lens
from surface_layout.training.data import codes
from surface_layout_client import Client, ServiceError
from surface_layout_client.replies import ObjectsReply
from tests.synthetic import View, Wall, distance_to, encode, render, true_layout


def viewpoint_of(view, layout):
    return find_viewpoint(layout, Lens(view.size, view.focal, view.focal, 319.5, 239.5), **view.mount)


@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (12, 5)])
def test_a_wall_is_folded_at_its_corner(pitch, roll):
    view, walls = View(height_m=1.6, pitch_deg=pitch, roll_deg=roll), [Wall((8, 7), (5, 0)), Wall((5, 0), (9, -8))]
    layout = true_layout(render(view, walls)[1])
    meshes = pop_up(layout, viewpoint_of(view, layout).camera)
    x, y, z = meshes["walls"].vertices.T
    share = np.min([distance_to(wall, x, y)[0] for wall in walls], axis=0)
    assert np.abs(share - 1).max() < 0.05 and z.max() == pytest.approx(3, abs=0.2)
    assert np.abs(meshes["ground"].vertices[:, 2]).max() < 1e-6


def test_a_popup_over_http_is_in_metres(server):
    view = View(height_m=1.6, pitch_deg=5)
    with Client(server.url) as client:
        glb = client.popup(encode(render(view, [Wall((6, 9), (6, -9))])[0]), fx=500, **view.mount)
        with pytest.raises(ServiceError, match=r"422.*no ground"):
            client.popup(render(View(pitch_deg=-30), [Wall((3, 9), (3, -9))])[0], fx=500, pitch_deg=-30)
    walls = trimesh.load(io.BytesIO(glb), "glb").geometry["walls"]
    assert np.quantile(-walls.vertices[:, 2], [0.05, 0.95]) == pytest.approx([6, 6], rel=0.05)
    assert np.corrcoef(walls.vertices[:, 1], walls.visual.uv[:, 1])[0, 1] > 0.9  # the texture is upright


def test_khronos_validator_passes_twenty_photos(server, data, tmp_path):
    if not shutil.which("node") or "NODE_PATH" not in os.environ:
        pytest.skip("needs npm's gltf-validator on NODE_PATH; .ci/run installs it")
    for path in sorted(data.glob("geometric_context/val/images/*"))[::8]:
        response = server.http.post("/v1/popup", content=path.read_bytes())
        assert response.status_code == 200 or "no ground" in response.text
        if response.is_success:
            (tmp_path / f"{path.stem}.glb").write_bytes(response.content)
    script = """for (const file of process.argv.slice(1)) require("gltf-validator")
        .validateBytes(new Uint8Array(require("fs").readFileSync(file)))
        .then(r => console.log(JSON.stringify(r.issues)))"""
    lines = subprocess.run(
        ["node", "-e", script, *tmp_path.iterdir()], capture_output=True, check=True
    ).stdout.splitlines()
    assert len(lines) >= 20
    assert [
        issues["messages"] for issues in map(json.loads, lines) if issues["numErrors"] + issues["numWarnings"]
    ] == []


def box_around(labels):
    y, x = np.nonzero(labels == codes.SOLID)
    return [int(x.min()), int(y.min()), int(x.max()) + 1, int(y.max()) + 1]


@pytest.mark.parametrize(("distance", "height", "pitch"), [(5, 1.8, 0), (9, 1.5, 8), (4, 0.6, 15), (14, 1.7, -4)])
def test_heights_and_distances(distance, height, pitch):
    view = View(height_m=1.3, pitch_deg=pitch)
    labels = render(view, [Wall((distance, 1.0), (distance, 0.5), height, codes.SOLID), Wall((25, 30), (25, -30), 9)])[
        1
    ]
    box, layout = box_around(labels), true_layout(labels)
    raised = np.subtract(box, (0, box[3] - 80, 0, box[3] - 80)).tolist()
    sent = [{"box": box, "height_m": height}, {"box": box, "height_m": 3 * height}, {"box": raised, "class": "Person"}]
    boxes = read_boxes(json.dumps([one | {"score": 0.5} for one in sent]).encode())
    right, too_small, floating = place_objects(boxes, layout, viewpoint_of(view, layout))
    assert [right.height_m, right.distance_m] == pytest.approx([height, distance], rel=0.05)
    assert right.on_support and not floating.on_support and floating.distance_m is None
    assert right.score > 0.8 and too_small.score < 0.5 and floating.score < 0.1


def test_objects_over_http_with_an_estimated_camera(server):
    view = View(height_m=1.6, pitch_deg=4, focal=640.0)
    street = [Wall((2, 4), (20, 4), 6), Wall((2, -4), (20, -4), 6), Wall((20, 4), (20, -4), 6)]
    rgb, labels = render(view, [*street, Wall((7, 0.3), (7, -0.3), 1.7, codes.SOLID)])
    with Client(server.url) as client:
        reply = client.objects(rgb, [{"box": np.array(box_around(labels)), "score": 0.5, "class": "person"}])
    (placed,) = TypeAdapter(ObjectsReply).validate_python(reply)["objects"]
    assert reply["pose"]["estimated"] and reply["pose"]["height_assumed"]
    assert placed["height_m"] == pytest.approx(1.7, rel=0.1) and placed["score"] > 0.5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"class": "dog"}, "needs height_m"),
        ({"box": [0.1, 0.1, 0.5, 0.9]}, "in pixels"),
        ({"box": [9, 9, 5, 20]}, "left, top"),
        ({"score": 80}, "score"),
    ],
)
def test_a_wrong_box_names_the_cause(change, cause):
    with pytest.raises(OptionError, match=cause):
        read_boxes(json.dumps([{"box": [1, 1, 9, 9], "score": 0.5, "class": "car"} | change]).encode())
