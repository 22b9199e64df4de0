"""What a caller may ask for. The service, the command line and the library check it here alike."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from surface_layout.core.limits import (
    DEFAULT_MAP_SIZE,
    DEFAULT_MODEL,
    FREE_LEVEL,
    MAX_GRID_REACH,
    MAX_MAP_SIZE,
    MAX_SEED,
)
from surface_layout.core.terrain import TERRAINS, Terrain

Part = Literal[
    "confidence",
    "labels",
    "contours",
    "horizon",
    "terrain",
    "overlay",
    "classes",
    "photo",
    "segmentations",
    "scene_prior",
]
MapName = Literal["support", "vertical", "sky", "left", "center", "right", "porous", "solid", "navigable"]
Method = Literal["multiple", "superpixels", "single", "crf", "annealing", "annealing-average"]
_MASK = {"mask": "An image that is white where the robot hides the ground."}
DEFAULT_PARTS: list[Part] = ["confidence", "labels", "contours", "horizon"]


def split_commas(value: Any) -> Any:
    """`include=a,b` and `include=a&include=b` mean the same."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        return [part.strip() for item in items for part in item.split(",")]
    return value


class Options(BaseModel):
    # A misspelt option must not be ignored: a robot would steer by the default.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    attachments: ClassVar[dict[str, str]] = {}  # the files that may come beside the photo, and what each is

    model: str = Field(DEFAULT_MODEL, description="A name from `/v1/models`.")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="Starts the random segmentations.")
    method: Method = Field("multiple", description="How segments are chosen and joined. `multiple` is the best.")
    beta: float = Field(1.0, ge=0, le=10, description="For `crf`: the weight of the pairwise term.")


class GroundOptions(Options):
    attachments = _MASK

    steady: bool = Field(True, description="In a stream or a video: steady the free space from frame to frame.")
    surface: Literal["navigable", "support"] = Field(
        "navigable", description="What counts as free. `support` is the paper's version: water and table tops too."
    )
    drive_on: Annotated[list[Terrain] | None, BeforeValidator(split_commas)] = Field(
        None,
        min_length=1,
        description=f"The terrain that may be free, separated by commas: {', '.join(TERRAINS)}. By default all five.",
    )

    @model_validator(mode="after")
    def _terrain_is_ground(self) -> Self:
        if self.drive_on and self.surface == "support":
            raise ValueError("drive_on: it limits navigable ground, and does not go with surface=support")
        return self


class LayoutOptions(GroundOptions):
    include: Annotated[list[Part], BeforeValidator(split_commas)] = Field(
        DEFAULT_PARTS, description="The parts of the reply, separated by commas or repeated."
    )
    max_size: int = Field(
        DEFAULT_MAP_SIZE,
        ge=1,
        le=MAX_MAP_SIZE,
        description="The maps' longer side. They are never larger than the photo.",
    )


class CutoutOptions(Options):
    keep: Annotated[list[MapName], BeforeValidator(split_commas)] = Field(
        ["sky"], min_length=1, description="The confidence maps to keep, separated by commas."
    )
    invert: bool = Field(False, description="Keep the rest instead.")
    output: Literal["mask", "rgba"] = Field("mask", description="A grey mask, or the photo with that mask as alpha.")


class CameraOptions(Options):
    """The lens is `fx` and its kin, or `hfov_deg`, or a calibration sent beside the photo."""

    attachments = {"camera": "A calibration file from ROS, OpenCV or Kalibr, or a CameraInfo as JSON."}

    fx: float | None = Field(None, gt=0, le=1e6, description="Focal length, in pixels of the upright photo.")
    fy: float | None = Field(None, gt=0, le=1e6, description="By default `fx`.")
    cx: float | None = Field(None, description="The principal point; by default the photo's centre.")
    cy: float | None = Field(None, description="The principal point's row.")
    hfov_deg: float | None = Field(None, ge=5, le=165, description="Horizontal field of view, for an undistorted lens.")
    rectified: bool = Field(False, description="The frames are rectified: use the calibration's P, not K and D.")
    height_m: float | None = Field(None, ge=0.01, le=100, description="The camera's height above the ground.")
    pitch_deg: float | None = Field(None, ge=-90, le=90, description="Positive looks down.")
    roll_deg: float | None = Field(None, ge=-180, le=180, description="Positive lowers the right side; by default 0.")

    @model_validator(mode="after")
    def _parts_come_with_their_whole(self) -> Self:
        if self.fx is None and (self.fy, self.cx, self.cy) != (None, None, None):
            raise ValueError("fx: it is needed with fy, cx or cy")
        if self.pitch_deg is None and self.roll_deg is not None:
            raise ValueError("pitch_deg: it is needed with roll_deg, and neither goes with estimate_pose")
        return self


class PopupOptions(CameraOptions):
    """What is not given is estimated or assumed."""

    attachments = CameraOptions.attachments | _MASK


class ObjectsOptions(CameraOptions):
    """What is not given is estimated or assumed."""

    attachments = CameraOptions.attachments | {
        "boxes": 'JSON: [{"box": [left, top, right, bottom], "score": 0.8, "class": "person"}]. '
        "A class other than person or car needs its usual `height_m`."
    }


class NavigationOptions(CameraOptions, GroundOptions):
    attachments = CameraOptions.attachments | _MASK

    include: Annotated[
        list[Literal["contours", "scan", "grid", "labels", "terrain", "overlay"]], BeforeValidator(split_commas)
    ] = Field(
        ["contours", "scan", "grid"],
        description="`scan` and `grid` need a camera. `overlay` is a picture of the free ground and the scan.",
    )
    estimate_pose: bool = Field(False, description="Take pitch and roll from the horizon. Less exact than measuring.")
    free_level: float = Field(FREE_LEVEL, gt=0, le=1, description="Ground is free from this confidence up.")
    range_max_m: float = Field(10.0, ge=0.1, le=100, description="How far to look.")
    resolution_m: float = Field(0.05, ge=0.005, le=10, description="The side of a grid cell.")
    graded: bool = Field(False, description="Costs between 0 and 100 for doubtful ground and porous obstacles.")
    frame_id: str = Field("camera_ground", max_length=256, description="Echoed in the headers.")
    stamp_sec: int = Field(0, ge=-(2**31), lt=2**31, description="Echoed in the headers.")
    stamp_nanosec: int = Field(0, ge=0, lt=10**9, description="Echoed in the headers.")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.estimate_pose and self.pitch_deg is not None:
            raise ValueError("estimate_pose: it takes the place of pitch_deg. Give one of them")
        if self.range_max_m / self.resolution_m > MAX_GRID_REACH:
            raise ValueError(f"resolution_m: range_max_m may span at most {MAX_GRID_REACH} cells. Choose larger cells")
        return self
