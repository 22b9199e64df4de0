"""The fields of a calibration file, as ROS's, OpenCV's and Kalibr's tools write it, under CameraInfo's names."""

import json
import re
from typing import Any
from xml.etree import ElementTree

import yaml

from surface_layout.errors import OptionError

MAX_BYTES = 64 * 1024
# The first name is ROS's, and is the one that messages use. Case, spaces and underscores do not count.
_NAMES = (
    ("image_width", "width"),
    ("image_height", "height"),
    ("resolution", "camera_resolution", "image_size"),
    ("camera_matrix", "k", "mtx", "intrinsic_matrix", "intrinsics"),
    ("distortion_model",),
    ("distortion_coefficients", "d", "distortion", "distortion_coeffs", "dist_coeffs", "dist_coeff", "dist"),
    ("rectification_matrix", "r", "rectification"),
    ("projection_matrix", "p", "projection"),
    ("camera_model", "model", "model_type", "lens_model"),
    ("fisheye_model", "fisheye"),
    ("roi",),
)
_OF_THE_LENS = re.compile(r"dist(?!ance)|coef|radial|tangential|skew|fisheye|^(k[1-6]|p[12]|xi)$")
_OF_THE_FIT = re.compile(r"std|^fix|^zero|^flag")  # OpenCV also writes its settings and its errors


def read_fields(content: bytes) -> dict[str, Any]:
    """Every matrix is a flat list. A field that may describe the lens and is not understood is an error."""
    document = _parse(content)
    if cameras := [name for name in document if re.fullmatch(r"cam\d+", name)]:  # Kalibr's camchain
        if len(cameras) > 1:
            raise OptionError(f"this camchain has {', '.join(cameras)}. Keep only the camera whose frames you send.")
        document = _mapping(document[cameras[0]])
    known = {_plain(alias): names[0] for names in _NAMES for alias in names}
    fields: dict[str, Any] = {}
    for key, value in document.items():
        if name := known.get(_plain(key)):
            value = value if name == "roi" else _flat(key, value)
            if fields.setdefault(name, value) != value:
                raise OptionError(f"{key} and another key each give {name}. Keep one.")
        elif _OF_THE_LENS.search(_plain(key)) and not _OF_THE_FIT.search(_plain(key)):
            raise OptionError(f"the key {key[:40]!r} is not understood. Give distortion as distortion_coefficients.")
    if isinstance(size := fields.pop("resolution", None), list) and len(size) == 2:
        fields = {"image_width": size[0], "image_height": size[1]} | fields
    if isinstance(matrix := fields.get("camera_matrix"), list) and len(matrix) == 4:
        fields["camera_matrix"] = [matrix[0], 0, matrix[2], 0, matrix[1], matrix[3], 0, 0, 1]
    return fields


def _parse(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise OptionError(f"it is past the limit of {MAX_BYTES // 1024} kB. Send the calibration alone.")
    try:
        text = content.decode(json.detect_encoding(content), errors="replace").strip()
        if text.startswith("<"):
            return _mapping(_from_xml(ElementTree.fromstring(text)))
        if text.startswith("# oST"):
            return _from_ost(text)
        try:
            return _mapping(json.loads(text))
        except ValueError:  # YAML all but contains JSON, but not its tabs
            # Every value stays text until pydantic reads it, because YAML would take 1e-05 for a word.
            documents = yaml.load_all(text.removeprefix("%YAML:1.0"), yaml.BaseLoader)
            return _mapping(next(filter(None, documents), None))
    except (yaml.YAMLError, ElementTree.ParseError, RecursionError) as error:
        raise OptionError(f"it is neither YAML, JSON nor XML: {error}") from None


def _from_xml(element: ElementTree.Element) -> Any:
    words = (element.text or "").split()
    return {child.tag: _from_xml(child) for child in element} or (words[0] if len(words) == 1 else words)


def _from_ost(text: str) -> dict[str, Any]:
    """Each name is followed by its numbers."""
    pairs = re.findall(r"([a-z][a-z ]{0,20}) ((?:[-+]?\.?\d[-+.\de]* )+)", " ".join(text.lower().split()) + " ")
    found = [(name, numbers.split()) for name, numbers in pairs]
    fields = {name: numbers[0] if len(numbers) == 1 else numbers for name, numbers in found}
    if len(fields) < len(found) or len(fields.get("distortion", ())) < 5:
        raise OptionError("this ost.txt is of a stereo pair or does not name its model. Send the YAML from beside it.")
    return fields


def _mapping(document: object) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise OptionError("expected a calibration file or a CameraInfo. With curl, -F camera=@camera.yaml.")
    return document


def _plain(key: str) -> str:
    return re.sub("[ _]", "", key.lower())


def _flat(key: str, value: Any) -> Any:
    value = value.get("data", value) if isinstance(value, dict) else value
    is_nested = isinstance(value, list) and all(isinstance(row, list) and len(row) <= 14 for row in value)
    value = [number for row in value for number in row] if is_nested else value
    if any(isinstance(one, list | dict) for one in (value if isinstance(value, list) else [value])):
        raise OptionError(f"{key} must be a plain value, or a list of numbers.")
    return value
