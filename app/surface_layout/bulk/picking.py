"""`surface-layout pick`: the frames that are most worth labelling, with the model's own polygons to correct."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from surface_layout.api.options import Options
from surface_layout.api.request import Request
from surface_layout.bulk.models import ModelChoice
from surface_layout.bulk.outputs import drafting
from surface_layout.bulk.parallel import in_parallel
from surface_layout.bulk.pictures import Picture
from surface_layout.bulk.sources import Source
from surface_layout.bulk.summary import Summary
from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.resampling import Size, resize, size_of
from surface_layout.errors import OptionError, SurfaceLayoutError

GROUND, OBSTACLE = "floor", "obstacle"
_NOTE = "Model-labelled by Surface Layout. Correct the polygons before you train on them."
_Polygons = list[tuple[str, Floats]]


@dataclass(frozen=True)
class _Candidate:
    fingerprint: str
    doubt: float
    looks: Floats


def pick_frames(sources: Sequence[Source], out: Path, model: ModelChoice, count: int, kind: str, jobs: int) -> Summary:
    """It reads the frames twice, so that only the chosen ones need be kept. `kind` is labelme or coco."""
    if any(source.kind == "live" for source in sources):
        raise OptionError("Frames are picked from a recording. Record the camera first.")
    summary, candidates, total = Summary(), [], sum(source.count() for source in sources)
    for found in in_parallel(partial(_judge, model), summary.readable(sources), jobs, "looking", total=total):
        if isinstance(found, tuple):
            summary.fail(*found)
        elif found:
            candidates.append(found)
    if not candidates:
        raise OptionError("No frame shows a scene.")
    chosen, labelled = _most_useful(candidates, count), dict[str, tuple[Size, _Polygons]]()
    with drafting(out) as draft:
        for picture in Summary(quiet=True).readable(sources):
            if picture.fingerprint in chosen:
                chosen.remove(picture.fingerprint)
                request = Request(model.predictor(), picture.content)
                rgb, name = request.photo.rgb, f"{len(labelled):03d}-{picture.name.stem[-100:]}.jpg"
                Image.fromarray(rgb).save(draft / name, quality=95)
                labelled[name] = (
                    size_of(rgb),
                    _polygons(resize(request.layout(Options()).free_confidence(), size_of(rgb))),
                )
        for name, document in (_coco if kind == "coco" else _labelme)(labelled).items():
            (draft / name).write_text(json.dumps(document, indent=1))
        (draft / "classes.yaml").write_text(f"support: {GROUND}\nnot_ground: [background, {OBSTACLE}]\n")
        draft.rename(out)
    summary.done = len(labelled)
    return summary


def _judge(model: ModelChoice, picture: Picture) -> _Candidate | tuple[Path, str] | None:
    predictor = model.predictor()
    try:
        request = Request(predictor, picture.content)
    except SurfaceLayoutError as error:
        return picture.name, str(error)
    layout = request.layout(Options())
    ground = layout.free_plane("navigable")
    looks = np.append(resize(request.photo.rgb, (8, 6)), resize(ground, (8, 6))).astype(np.float32)
    doubt = float((ground / 255 * (1 - ground / 255)).mean())
    return _Candidate(picture.fingerprint, doubt, looks) if layout.shows_scene else None


def _most_useful(candidates: list[_Candidate], count: int) -> set[str]:
    """Each next one has the most doubt times distance from those chosen. A repeated frame is never taken."""
    looks, doubt = np.array([one.looks for one in candidates]), np.array([one.doubt for one in candidates]) + 1e-4
    distance, chosen = np.full(len(candidates), 1e9), set[str]()
    while len(chosen) < count and distance.any():
        best = int((doubt * distance).argmax())
        chosen.add(candidates[best].fingerprint)
        distance = np.minimum(distance, np.linalg.norm(looks - looks[best], axis=1))
    return chosen


def _polygons(confidence: Bytes) -> _Polygons:
    """With few enough corners to be moved by hand. A hole in the floor is an obstacle on top of it."""
    rings, hierarchy = cv2.findContours((confidence > 127).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    polygons = []
    for index, ring in enumerate(rings):
        corners = cv2.approxPolyDP(ring, max(confidence.shape) / 300, closed=True).reshape(-1, 2)
        if len(corners) > 2 and cv2.contourArea(ring) > confidence.size / 5000:
            polygons.append((GROUND if hierarchy[0, index, 3] < 0 else OBSTACLE, corners.astype(float)))
    # CVAT's masks are painted in this order, and no floor may cover an obstacle that stands on it.
    return sorted(polygons, key=lambda one: -cv2.contourArea(one[1].astype(np.float32)))


def _labelme(photos: dict[str, tuple[Size, _Polygons]]) -> dict[str, object]:
    return {
        f"{Path(name).stem}.json": {
            "version": "5.0.0",
            "flags": {"model-labelled": True},
            "shapes": [
                {"label": label, "points": corners.tolist(), "group_id": None, "shape_type": "polygon", "flags": {}}
                for label, corners in polygons
            ],
            "imagePath": name,
            "imageData": None,
            "imageWidth": width,
            "imageHeight": height,
        }
        for name, ((width, height), polygons) in photos.items()
    }


def _coco(photos: dict[str, tuple[Size, _Polygons]]) -> dict[str, object]:
    classes, images, annotations = {GROUND: 1, OBSTACLE: 2}, [], list[object]()
    for number, (name, ((width, height), polygons)) in enumerate(photos.items(), start=1):
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for label, corners in polygons:
            box, area = [*corners.min(axis=0), *np.ptp(corners, axis=0)], cv2.contourArea(corners.astype(np.float32))
            own = {"id": len(annotations) + 1, "image_id": number, "category_id": classes[label], "iscrowd": 0}
            annotations.append(own | {"segmentation": [corners.ravel().tolist()], "bbox": box, "area": area})
    categories = [{"id": number, "name": name} for name, number in classes.items()]
    document = {"info": {"description": _NOTE}, "categories": categories, "images": images, "annotations": annotations}
    return {"instances_default.json": document}
