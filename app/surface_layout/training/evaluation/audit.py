"""A look at a set's labels before they are used. A wrong mapping would teach or score something else in silence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from surface_layout.api.options import Options
from surface_layout.api.request import Request
from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import SUPPORT, VERTICAL, Surface
from surface_layout.core.files import write_atomically
from surface_layout.core.resampling import resize, resize_labels
from surface_layout.errors import DataSetError
from surface_layout.models.predictor import Predictor
from surface_layout.rendering.palettes import PALETTES
from surface_layout.rendering.png import encode_png
from surface_layout.training.data import codes
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.jobs import digest

_PHOTOS, _SHOWN, _TILE = 40, 6, (320, 240)
_MAIN = {"support": SUPPORT, "vertical": VERTICAL, "sky": (Surface.SKY,)}
# By code and main class: could the model's answer be right?
_AGREES = np.column_stack([codes.ALLOWS[:, list(group)].any(axis=1) for group in _MAIN.values()])
_AGREES[codes.NOT_GROUND, 0] = False
_COLOURS = np.vstack([PALETTES["full"], np.array([(213, 74, 0), (213, 74, 0), (255, 0, 255), (200, 30, 30)], np.uint8)])


@dataclass(frozen=True)
class Audit:
    """Of up to 40 photos, spread over the set."""

    name: str
    photos: int
    seen: dict[
        tuple[str, int], Floats
    ]  # by the user's class and its code: the shares where a model sees each main class
    turned: int  # photos with an EXIF rotation
    skipped: list[str]  # photos with nothing painted, where the model sees more than background
    sheet: Path

    @classmethod
    def of(cls, data: DataSet, predictor: Predictor, folder: Path) -> Audit:
        """Writes a sheet of overlays into `folder`."""
        examples = data.thinned(_PHOTOS).examples
        seen: dict[tuple[str, int], Floats] = defaultdict(lambda: np.zeros(len(_MAIN)))
        tiles, skipped = [], []
        for example in examples:
            photo, labels = example.load()
            assert example.labels
            painted, main = example.labels.paint(photo.size), Request(predictor, photo).layout(Options()).maps().main
            classes, labels, main = (resize_labels(one, _TILE) for one in (painted.classes, labels, main))
            for index in np.unique(classes):
                inside, key = classes == index, painted.keys[int(index)][0]
                shares = np.bincount(main[inside], minlength=4)[1:] / (main.size * len(examples))
                seen[key, int(labels[inside][0])] += shares
            if painted.is_blank and labels.any() and _AGREES[labels, main - 1].mean() < 0.9:
                skipped.append(example.photo_path.name)
            tiles.append(cv2.addWeighted(resize(photo.rgb, _TILE), 0.55, _COLOURS[labels], 0.45, 0))
        png = encode_png(_sheet(tiles[:: -(-len(tiles) // _SHOWN)], sorted({code for _, code in seen})))
        write_atomically(sheet := folder / f"labels-{digest(png)[:8]}.png", png)
        return cls(data.name, len(examples), dict(seen), sum(map(_is_turned, examples)), skipped, sheet)

    def share(self, *wanted: int) -> float:
        return sum(float(shares.sum()) for (_, code), shares in self.seen.items() if code in wanted)

    def __str__(self) -> str:
        used = sorted({code for _, code in self.seen}, key=lambda code: -self.share(code))
        shares = ", ".join(f"{codes.NAMES[code]} {self.share(code):.0%}" for code in used)
        turned = f"\n  {self.turned} have an EXIF orientation tag: masks must show those upright." * bool(self.turned)
        skipped = f"\n  Nothing is painted on {', '.join(self.skipped[:5])}." * bool(self.skipped)
        return f"{self.name}, in {self.photos} photos: {shares}. See {self.sheet}{turned}{skipped}"

    def check_finished(self) -> None:
        """Tools export the frames that nobody got to as if they were all background. A few may be meant so."""
        if len(self.skipped) > self.photos / 10:
            raise DataSetError(
                f"In {self.name}, {len(self.skipped)} of {self.photos} photos have nothing painted, so all of each "
                "would count as background, and the model sees otherwise. If they are not labelled yet, leave them "
                "out with --painted-only. If they are right as they are, add --trust-labels."
            )

    def check_mapping(self) -> None:
        """A new floor may fool a model, but not in most of the picture."""
        labelled = {key: shares for key, shares in self.seen.items() if key[1] != codes.UNLABELLED}
        total = sum(shares.sum() for shares in labelled.values())
        agreed = sum(shares @ _AGREES[code] for (_, code), shares in labelled.items())
        if agreed >= total / 2:
            return
        if self.turned > self.photos / 2:
            remedy = "Its photos have an EXIF orientation tag. Turn each mask to match the photo as a viewer shows it."
        elif sum(max(shares[0], shares[1:].sum()) for shares in labelled.values()) > 0.75 * total:
            remedy = f"Its classes seem to be mapped wrongly. Write this as its classes.yaml:\n\n{self.suggestion()}\n"
        else:
            return
        raise DataSetError(
            f"The labels of {self.name} contradict the model in {1 - agreed / total:.0%} of their pixels. "
            f"{remedy}\nIf they are right as they are, add --trust-labels."
        )

    def suggestion(self) -> str:
        """Each of the user's classes under what the model mostly sees in it."""
        under = defaultdict(list)
        for (key, _), shares in sorted(self.seen.items()):
            name = list(_MAIN)[shares.argmax()]
            under[name if name == "support" or shares.max() > 0.9 * shares.sum() else "not_ground"].append(key)
        return "\n".join(
            f"{name}: [{', '.join(key if key.isalnum() else repr(key) for key in keys)}]"
            for name, keys in under.items()
        )


def check_teaches_both(audits: Sequence[Audit]) -> None:
    """From ground alone, a model learns that everything is free."""
    ground, others = (
        sum(audit.share(*wanted) for audit in audits)
        for wanted in ([codes.GROUND], range(codes.GROUND + 1, codes.COUNT))
    )
    if min(ground, others) <= 0.02 * max(ground, others):
        lacking = "nothing but ground" if ground > others else "no ground"
        raise DataSetError(
            f"The labels hold {lacking}, so a model would learn nothing safe from them. Without a mapping, 0 means "
            "`unlabelled` and other values are our own codes. For floor masks, write `not_ground: background`, and "
            f"your floor under `support`, in classes.yaml. By the model's guess:\n\n{audits[0].suggestion()}"
        )


def _is_turned(example: Example) -> bool:
    with Image.open(example.photo_path) as photo:
        return photo.getexif().get(ExifTags.Base.Orientation, 1) > 1


def _sheet(tiles: Sequence[np.ndarray], used: Sequence[int]) -> Bytes:
    width, height = _TILE
    sheet = np.full((2 * height + 30, 3 * width, 3), 255, np.uint8)
    for number, tile in enumerate(tiles):
        sheet[number // 3 * height :, number % 3 * width :][:height, :width] = tile
    for number, code in enumerate(used):
        place, colour = (8 + number * min(130, 3 * width // len(used)), 2 * height + 20), _COLOURS[code].tolist()
        cv2.putText(sheet, codes.NAMES[code], place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 2, cv2.LINE_AA)
    return sheet
