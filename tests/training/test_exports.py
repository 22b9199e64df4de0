"""The same floor, as each labelling tool writes it; and labels that would teach something unsafe."""

import base64
import itertools
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from surface_layout.training.data.datasets import open_data_set
from tests.synthetic import encode, street, with_noise, write_data_set

SCENES = {f"s{seed}": street(seed, (128, 96)) for seed in range(4)}
FLOORS = {name: labels == 1 for name, (_, labels) in SCENES.items()}
PARTS = {"s0": "train", "s1": "train", "s2": "train", "s3": "valid"}


def write(name, content):
    Path("set", name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(Path("set", name))
    else:
        Path("set", name).write_text(
            content if isinstance(content, str) else json.dumps(content), "utf-8-sig", newline="\r\n"
        )


def outline(name):
    (ring,) = cv2.findContours(FLOORS[name].view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return ring.reshape(-1, 2)


def roboflow(name):
    write(f"{PARTS[name]}/_classes.csv", "Pixel Value, Class\n0, background\n7, Floor")
    write(f"{PARTS[name]}/{name}_jpg.rf.1f_mask.png", FLOORS[name] * np.uint8(7))
    return f"{PARTS[name]}/{name}_jpg.rf.1f.jpg"


def cvat(name):
    write("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\nfloor:250,50,83::\n")
    for folder in ("SegmentationClass", "SegmentationObject"):
        write(f"{folder}/{name}.png", FLOORS[name][..., None] * np.array([250, 50, 83], np.uint8))
    return f"JPEGImages/{name}.jpg"


def labelme(name):
    shapes = [{"label": "floor", "points": outline(name).tolist(), "shape_type": "polygon"}]
    if name == "s0":
        patch = base64.b64encode(encode(FLOORS[name][10:].view(np.uint8))).decode()
        shapes = [{"label": "floor", "points": [[0, 10], [127, 95]], "shape_type": "mask", "mask": patch}]
    write(f"{name}.json", {"shapes": shapes, "imagePath": f"..\\in\\{name}.jpg", "imageWidth": 128, "imageHeight": 96})
    return f"{name}.jpg"


def coco_file(name):
    floor = np.asfortranarray(FLOORS[name].view(np.uint8))
    runs = [len(list(run)) for _, run in itertools.groupby(floor.ravel("F"))]
    area = {
        "s0": {"size": [96, 128], "counts": coco.encode(floor)["counts"].decode()},
        "s1": {"size": [96, 128], "counts": runs},
    }.get(name, [outline(name).ravel().tolist()])
    document = {
        "categories": [{"id": 0, "name": "floors"}, {"id": 1, "name": "floor"}],
        "images": [{"id": 5, "file_name": f"images/{name}.jpg", "width": 128, "height": 96}],
        "annotations": [{"image_id": 5, "category_id": 1, "segmentation": area}],
    }
    write(f"annotations/{name}.json", document)
    return f"images/{PARTS[name]}/{name}.jpg"


def yolo(name):
    write("data.yaml", "train: ../train/images\nnc: 2\nnames: ['door', 'floor']")
    write(
        f"{PARTS[name]}/labels/{name}.txt", "1 " + " ".join(f"{one:.6f}" for one in (outline(name) / (128, 96)).ravel())
    )
    return f"{PARTS[name]}/images/{name}.jpg"


@pytest.mark.parametrize("tool", [roboflow, cvat, labelme, coco_file, yolo])
def test_each_tools_export_gives_the_same_labels(cli, tool):
    for name, (rgb, _) in SCENES.items():
        write(tool(name), rgb)
    write("classes.yaml", cli("evaluate", "set", exit_code=1).partition("To start from:")[2])
    data = open_data_set(Path("set"))
    assert len(data.examples) == 4
    for example in data.examples:
        assert (example.load()[1] == np.where(FLOORS[example.name[:2]], 1, 11)).all()
    if tool in (roboflow, yolo):
        assert [one.name[:2] for one in data.split(0.1)[1].examples] == ["s3"]
        assert len(open_data_set(Path("set/valid")).examples) == 1
    printed = cli("evaluate", "set", "--model", "paper")
    assert "safe precision" in printed and "main" not in printed


def test_a_smaller_shape_lies_on_top_and_boxes_are_refused(cli):
    write("a.jpg", SCENES["s0"][0])
    box, floor = [[10, 60], [19, 69]], [[0, 50], [127, 95]]
    shapes = [{"label": name, "points": at, "shape_type": "rectangle"} for name, at in (("box", box), ("floor", floor))]
    write("a.json", {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 128, "imageHeight": 96})
    write("classes.yaml", "support: floor\nsolid: box\nunlabelled: background")
    assert np.bincount(open_data_set(Path("set")).examples[0].load()[1].ravel())[[1, 6]].tolist() == [
        46 * 128 - 100,
        100,
    ]
    Path("set/a.json").unlink()
    write("labels/a.txt", "0 0.5 0.5 0.2 0.2")
    write("classes.txt", "floor")
    assert "line 1: expected a listed class and a polygon" in cli("evaluate", "set", exit_code=1)


def masks(value_of_code):
    for name, (rgb, labels) in SCENES.items():
        write(f"images/{name}.jpg", rgb)
        write(f"labels/{name}.png", np.array(value_of_code, np.uint8)[labels])


def test_floor_masks_with_no_mapping_teach_nothing_and_score_no_precision(cli):
    masks([0, 1, 0, 0, 0, 0, 0, 0])
    printed = cli("train", "set", "--from", "fast", "--out", "mine", exit_code=1)
    assert "nothing but ground" in printed and printed.endswith("not_ground: [0]\nsupport: [1]\n")
    assert "support 34%" in printed and Path(printed.split("See ")[1].split()[0]).read_bytes().startswith(b"\x89PNG")
    cli("evaluate", "set")
    assert json.loads(Path("evaluation.json").read_text())["sets"].popitem()[1]["figures"].keys() == {"safe_recall"}


@pytest.mark.parametrize("values", [[0, 7, 0, 0, 0, 0, 0, 0], [0, 2, 1, 1, 1, 1, 1, 1]])
def test_values_that_are_not_our_codes_are_refused_with_a_mapping_that_works(cli, values):
    masks(values)
    assert "contradict" in cli("train", "set", "--out", "mine", exit_code=1)
    write("classes.yaml", cli("evaluate", "set", exit_code=1).split("\n\n")[1])
    assert (open_data_set(Path("set")).examples[0].load()[1] == np.where(FLOORS["s0"], 1, 11)).all()


def test_a_mask_that_ignores_its_photos_orientation(cli):
    exif = Image.Exif()
    exif[274] = 3
    for path in write_data_set(Path("set"), range(2)).glob("*/*"):
        with Image.open(path) as image:
            image.rotate(180).save(path, **({"exif": exif} if path.suffix == ".jpg" else {}))
    assert "EXIF orientation tag" in cli("evaluate", "set", exit_code=1)


@pytest.mark.parametrize("kind", ["labelme", "coco"])
def test_picked_frames_are_unlike_each_other_and_open_as_a_set(cli, kind):
    rng = np.random.default_rng(0)
    frames = [with_noise(street(0)[0], rng) for _ in range(6)] + [street(1)[0], street(2)[0], 0 * street(0)[0]]
    for number, rgb in enumerate(frames):
        write(f"{number}.png", rgb)
    assert "Picked 3 frames" in cli("pick", "set", "--count", 3, "--format", kind)
    first, *others = open_data_set(Path("to-label")).examples
    assert [one.name for one in others] == ["001-6", "002-7"]
    assert ((first.load()[1] == 1) == (street(0)[1] == 1)).mean() > 0.97
    assert all("model-labelled" in path.read_text().lower() for path in Path("to-label").glob("*.json"))
    assert "exists" in cli("pick", "set", exit_code=1)
