"""The same floor, as each labelling tool writes it; and labels that would teach something unsafe."""

import base64
import itertools
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools import mask as coco

from surface_layout import SurfaceLayout
from surface_layout.training.data.class_mapping import suggest_mapping
from surface_layout.training.data.datasets import open_data_set
from tests.synthetic import encode, street, with_noise, write_data_set

SCENES = {f"s{seed}": street(seed, (128, 96)) for seed in range(4)}
FLOORS = {name: labels == 1 for name, (_, labels) in SCENES.items()}
MAPPING = "support: floor\nnot_ground: [background, box]"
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


def yolo_line(number, name):
    return f"{number} " + " ".join(f"{one:.6f}" for one in (outline(name) / (128, 96)).ravel())


def coco_document(photos):
    """From each file's name to the scene whose floor is drawn on it, or to None."""
    images = [{"id": name, "file_name": name, "width": 128, "height": 96} for name in photos]
    floors = [
        {"image_id": name, "category_id": 1, "segmentation": [outline(scene).ravel().tolist()]}
        for name, scene in photos.items()
        if scene
    ]
    return {
        "categories": [{"id": 1, "name": "floor"}, {"id": 2, "name": "box"}],
        "images": images,
        "annotations": floors,
    }


def roboflow(name):
    write(f"{PARTS[name]}/_classes.csv", "Pixel Value, Class\n0, background\n7, Floor")
    write(f"{PARTS[name]}/{name}_jpg.rf.1f_mask.png", FLOORS[name] * np.uint8(7))
    return f"{PARTS[name]}/{name}_jpg.rf.1f.jpg"


def cvat(name):
    write("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\nfloor:250,50,83::\n")
    for folder in ("SegmentationClass", "SegmentationObject"):
        write(f"{folder}/{name}.png", FLOORS[name][..., None] * np.array([250, 50, 83], np.uint8))
    write("ImageSets/Segmentation/Validation.txt", "s3\n")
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
    write(f"{PARTS[name]}/labels/{name}.txt", yolo_line(1, name))
    return f"{PARTS[name]}/images/{name}.jpg"


def label_studio_yolo(name):
    write("notes.json", {"categories": [{"id": 0, "name": "floor"}], "info": {}})
    write("classes.txt", "floor\n")
    write(f"labels/{name}.txt", yolo_line(0, name))
    return f"images/{name}.jpg"


@pytest.mark.parametrize("tool", [roboflow, cvat, labelme, coco_file, yolo, label_studio_yolo])
def test_each_tools_export_gives_the_same_labels(cli, tool):
    for name, (rgb, _) in SCENES.items():
        write(tool(name), rgb)
    write("classes.yaml", cli("evaluate", "set", exit_code=1).partition("To start from:")[2])
    data = open_data_set(Path("set"))
    assert len(data.examples) == 4
    for example in data.examples:
        assert (example.load()[1] == np.where(FLOORS[example.name[:2]], 1, 11)).all()
    if tool not in (labelme, label_studio_yolo):
        assert [one.name[:2] for one in data.split(0.1)[1].examples] == ["s3"]
    if tool in (roboflow, yolo):
        assert len(open_data_set(Path("set/valid")).examples) == 1
    printed = cli("evaluate", "set", "--model", "paper")
    assert "safe precision" in printed and "main" not in printed


def test_a_smaller_shape_lies_on_top(cli):
    write("a.jpg", SCENES["s0"][0])
    box, floor = [[10, 60], [19, 69]], [[0, 50], [127, 95]]
    shapes = [{"label": name, "points": at, "shape_type": "rectangle"} for name, at in (("box", box), ("floor", floor))]
    write("a.json", {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 128, "imageHeight": 96})
    write("classes.yaml", "support: floor\nsolid: box\nunlabelled: background")
    assert np.bincount(open_data_set(Path("set")).examples[0].load()[1].ravel())[[1, 6]].tolist() == [
        46 * 128 - 100,
        100,
    ]


@pytest.mark.parametrize("tool", ["coco", "yolo", "labelme"])
def test_a_box_may_bound_an_obstacle(cli, tool):
    write("images/a.jpg", SCENES["s0"][0])
    if tool == "coco":
        document = coco_document({"a.jpg": "s0"})
        document["annotations"] += [
            {"image_id": "a.jpg", "category_id": 2, "segmentation": [], "bbox": [16, 72, 32, 12]}
        ]
        write("a.json", document)
    elif tool == "yolo":
        write("labels/a.txt", yolo_line(0, "s0") + "\n1 0.25 0.8125 0.25 0.125")
        write("own-name.yaml", "names:\n  0: floor\n  1: box")
    else:
        box = {"label": "box", "points": [[16, 72], [48, 72], [48, 84], [16, 84]], "shape_type": "oriented_rectangle"}
        shapes = [box, {"label": "floor", "points": outline("s0").tolist()}]
        write("a.json", {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 128, "imageHeight": 96})
    write("classes.yaml", MAPPING)
    expected = np.where(FLOORS["s0"], 1, 11)
    expected[72:85, 16:49] = 11
    assert (open_data_set(Path("set")).examples[0].load()[1] == expected).all()
    if tool != "labelme":  # whose rectangles are meant as areas
        write("classes.yaml", "support: [floor, box]\nnot_ground: background")
        assert "only a box around box" in cli("evaluate", "set", exit_code=1)


@pytest.mark.parametrize("tool", ["coco", "yolo"])
def test_names_that_repeat_in_subsets_and_subfolders(cli, tool):
    subsets = {"Train": {"f.jpg": "s0", "a/f.jpg": "s1", "b/a/f.jpg": "s2"}, "Validation": {"f.jpg": "s3"}}
    for subset, photos in subsets.items():
        for name, scene in photos.items():
            write(f"images/{subset}/{name}", SCENES[scene][0])
            if tool == "yolo":
                write(f"labels/{subset}/{name[:-4]}.txt", yolo_line(0, scene))
        if tool == "coco":
            write(f"annotations/instances_{subset}.json", coco_document(photos))
    write("data.yaml", "names: [floor]")
    write("classes.yaml", MAPPING)
    examples = open_data_set(Path("set")).examples
    assert len(examples) == 4
    for example in examples:
        subset, *name = example.photo_path.relative_to(Path("set/images").resolve()).parts
        assert ((example.load()[1] == 1) == FLOORS[subsets[subset]["/".join(name)]]).all()
        assert example.held_out == (subset == "Validation")


@pytest.mark.parametrize(
    ("files", "named", "cause"),
    [
        ({"a.json": coco_document({"s0.jpg": "s0"}), "b.json": coco_document({"s0.jpg": "s1"})}, "", "is labelled in"),
        ({"a.json": coco_document({"s0.jpg": "s0"}), "b/c/s0.jpg": SCENES["s1"][0]}, "", "may be for"),
        ({"labelmap.txt": "floor:1,2,3::\nwall:1,2,3::"}, "", "floor and wall the same colour"),
        ({"annotations.xml": "<annotations/>"}, "", "No XML format"),
        ({"labels/s0.txt": "0 0.5 0.5 0.2", "classes.txt": "floor"}, "", "line 1: expected a listed class"),
        ({"export.zip": "PK"}, "export.zip", "Unzip it"),
        ({"data.yaml": "names: [floor]"}, "data.yaml", "Name the folder"),
        ({"a.mat": "names: [floor, and more than twenty letters]"}, "a.mat", "not in the format"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(cli, files, named, cause):
    for name, content in ({"images/s0.jpg": SCENES["s0"][0], "classes.yaml": MAPPING} | files).items():
        write(name, content)
    assert cause in cli("evaluate", Path("set", named), exit_code=1)


@pytest.mark.parametrize("tool", ["coco", "masks"])
def test_frames_that_nobody_labelled_do_not_count_as_background(cli, tool):
    for name, (rgb, _) in SCENES.items():
        write(f"images/{name}.jpg", rgb)
        if tool == "masks":
            write(f"SegmentationClass/{name}.png", np.uint8(FLOORS[name] & (name != "s1")))
    write("labelmap.txt" if tool == "masks" else "notes.txt", "background:::\nfloor:::")
    write("a.json", coco_document({f"{name}.jpg": name != "s1" and name for name in SCENES}))
    write("classes.yaml", MAPPING)
    printed = cli("train", "set", "--from", "fast", "--out", "mine", exit_code=1)
    assert "Nothing is painted on s1.jpg" in printed and "--painted-only" in printed
    assert "has 3 photos" in cli("train", "set", "--from", "fast", "--out", "mine", "--painted-only", exit_code=1)
    assert "in 3 photos" in cli("evaluate", "set", "--model", "fast", "--painted-only")


def test_only_what_is_plainly_ground_is_offered_as_ground():
    ground = ["Drivable Area", "floor", "floor_tiles", "free-space"]
    others = ["floor lamp", "foreground", "no_floor", "non-drivable", "road sign", "space", "textile", "tile"]
    assert yaml.safe_load(suggest_mapping(ground + others)) == {
        "support": ground,
        "not_ground": ["background", *others],
    }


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
    own = SurfaceLayout("fast").label(Path("set", first.name.removeprefix("000-") + ".png")).free_confidence() > 127
    assert own.mean() > 0.2 and ((first.load()[1] == 1) == own).mean() > 0.98
    assert all("model-labelled" in path.read_text().lower() for path in Path("to-label").glob("*.json"))
    assert "exists" in cli("pick", "set", exit_code=1)
