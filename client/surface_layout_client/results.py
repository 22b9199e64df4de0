"""The service's replies, with NumPy arrays in place of PNGs and lists."""

import base64
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from surface_layout_client.replies import LayoutReply, NavigationReply, ProblemDetails


class ServiceError(Exception):
    """The service refused a request or failed on it."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"

    @classmethod
    def of(cls, problem: ProblemDetails) -> "ServiceError":
        return cls(problem["status"], problem["detail"])


def _pixels(png: str) -> NDArray[np.uint8]:
    return np.array(Image.open(io.BytesIO(base64.b64decode(png))))


_Reply = TypeVar("_Reply", LayoutReply, NavigationReply)


@dataclass(frozen=True)
class _Result(Generic[_Reply]):
    """Arrays are decoded on first use. Reading a part that `include` left out raises KeyError."""

    json: _Reply  # the whole reply

    @cached_property
    def labels(self) -> dict[str, NDArray[np.uint8]]:
        return {name: _pixels(str(png)) for name, png in self.json["labels"].items()}

    @cached_property
    def terrain(self) -> NDArray[np.uint8]:
        """0 not ground, 1 floor, 2 road, 3 pavement, 4 grass, 5 unpaved."""
        return _pixels(self.json["terrain"])

    @cached_property
    def overlay(self) -> NDArray[np.uint8]:
        return _pixels(self.json["overlay"])

    @cached_property
    def boundaries(self) -> dict[float, NDArray[np.float64]]:
        """By level: (n, 2) pixels."""
        return {contour["level"]: np.array(contour["boundary"], float) for contour in self.json["contours"]}


class LayoutResult(_Result[LayoutReply]):
    @cached_property
    def confidence(self) -> dict[str, NDArray[np.uint8]]:
        """255 is 1.0."""
        return {name: _pixels(str(png)) for name, png in self.json["confidence"].items()}

    @property
    def horizon(self) -> tuple[float, float] | None:
        rows = self.json["horizon"]
        return (rows["y_left"], rows["y_right"]) if rows else None


class NavigationResult(_Result[NavigationReply]):
    @cached_property
    def angles(self) -> NDArray[np.float64]:
        scan = self.json["scan"]
        return scan["angle_min"] + scan["angle_increment"] * np.arange(len(scan["ranges"]))

    @cached_property
    def ranges(self) -> NDArray[np.float64]:
        """NaN where the ray's status is unknown."""
        return np.array(self.json["scan"]["ranges"], float)

    @cached_property
    def ray_status(self) -> NDArray[np.str_]:
        return np.array(self.json["ray_status"])

    @cached_property
    def ray_start(self) -> NDArray[np.float64]:
        return np.array(self.json["ray_start"], float)

    @cached_property
    def grid(self) -> NDArray[np.int8]:
        """(rows along y, columns along x)."""
        grid = self.json["grid"]
        return np.array(grid["data"], np.int8).reshape(grid["info"]["height"], grid["info"]["width"])
