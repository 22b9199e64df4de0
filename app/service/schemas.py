"""The replies, as /docs describes them. Workers write the JSON directly; the tests hold it to these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.service.problems import MEDIA_TYPE

Png = Annotated[str, Field(json_schema_extra={"contentEncoding": "base64", "contentMediaType": "image/png"})]
Point = Annotated[list[float], Field(min_length=2, max_length=2)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class ModelId(Schema):
    name: str
    version: str
    """Changes whenever the model's answers can."""


class ModelInfo(ModelId):
    format_version: int
    cue_families: list[str]
    training_data: dict[str, int]
    """Photos by data set."""


class Models(Schema):
    models: list[ModelInfo]


class Health(Schema):
    status: str
    ready_workers: int


class Size(Schema):
    width: int
    height: int


class Confidence(Schema):
    """8-bit grey PNGs in which 255 is 1.0. The main classes sum to 255, and the subclasses to `vertical`."""

    support: Png
    vertical: Png
    sky: Png
    left: Png
    center: Png
    right: Png
    porous: Png
    solid: Png
    navigable: Png
    """Support, less water, table tops and the like."""


class Labels(Schema):
    """Palette PNGs whose values are ids."""

    main: Png
    """1 support, 2 vertical, 3 sky."""
    full: Png
    """1 support, 2 left, 3 center, 4 right, 5 porous, 6 solid, 7 sky."""


class Polygon(Schema):
    outer: list[Point]
    holes: list[list[Point]]


class Contour(Schema):
    level: float
    boundary: list[Point]
    """Left to right, how far up each column is free from the bottom edge; y is the photo's height where none is."""
    polygons: list[Polygon]
    """Everything that is free at this level."""


class Horizon(Schema):
    """Rows at the photo's left and right edge. They may lie outside it."""

    y_left: float
    y_right: float


class Reply(Schema):
    model: ModelId
    image: Size
    """The photo, upright."""
    timing_ms: dict[str, float]
    """The worker's time by stage, and their `total`."""


class LayoutReply(Reply):
    """A part that `include` does not name is left out."""

    maps: Size
    confidence: Confidence | None = None
    labels: Labels | None = None
    contours: list[Contour] | None = None
    """In pixels of the upright photo."""
    horizon: Horizon | None = None
    """Null where there is no estimate."""
    overlay: Png | None = None
    segmentations: list[Png] | None = None
    """Pictures of the individual segmentations at the working resolution, a colour for each segment."""
    scene_prior: Confidence | None = None
    """The average of similar scenes."""


class Stamp(Schema):
    sec: int
    nanosec: int


class Header(Schema):
    stamp: Stamp
    frame_id: str


class LaserScan(Schema):
    """sensor_msgs/LaserScan, in a level frame on the ground under the camera: x forward, y left."""

    header: Header
    angle_min: float
    angle_max: float
    angle_increment: float
    time_increment: float
    scan_time: float
    range_min: float
    range_max: float
    ranges: list[float | None]
    """By `ray_status`: the obstacle's distance, how far ground was seen free, or null."""
    intensities: list[float]


class Origin(Schema):
    position: dict[Literal["x", "y", "z"], float]
    orientation: dict[Literal["x", "y", "z", "w"], float]


class MapMetaData(Schema):
    map_load_time: Stamp
    resolution: float
    width: int
    height: int
    origin: Origin


class OccupancyGrid(Schema):
    """nav_msgs/OccupancyGrid, in the scan's frame."""

    header: Header
    info: MapMetaData
    data: list[int]
    """Row-major from the origin corner: -1 unknown, 0 free, 100 an obstacle's foot."""


class Pose(Schema):
    height_m: float
    pitch_deg: float
    roll_deg: float
    estimated: bool
    """Whether pitch and roll came from the horizon."""


class GroundContour(Schema):
    level: float
    boundary: list[Point]
    """x and y in metres of each known ray's end, from right to left."""


class NavigationReply(Reply):
    """All but `contours` and `labels` need a camera."""

    contours: list[Contour] | None = None
    labels: Labels | None = None
    pose: Pose | None = None
    contours_m: list[GroundContour] | None = None
    scan: LaserScan | None = None
    ray_status: list[Literal["obstacle", "clear", "unknown"]] | None = None
    ray_start: list[float | None] | None = None
    """The nearest visible ground along each ray. Nothing is known of what is nearer."""
    grid: OccupancyGrid | None = None


class Viewpoint(Pose):
    height_assumed: bool
    """If so, distances and heights are for a camera at eye level."""


class PlacedObject(Schema):
    box: list[float]
    score: float
    """The detector's score, revised."""
    detector_score: float
    on_support: bool
    distance_m: float | None
    """Over the ground. Null if the foot is above the horizon or cut off by the frame."""
    height_m: float | None
    support_below: float | None
    """Mean confidence of support just under the box."""
    solid: float
    """Mean confidence of solid inside the box."""


class ObjectsReply(Reply):
    pose: Viewpoint
    objects: list[PlacedObject]
    """In the order sent."""


class ProblemDetails(Schema):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    """The cause and the remedy."""


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    meanings = {
        400: "The body is malformed.",
        401: "The API key is missing or wrong.",
        404: "There is no such model.",
        408: "The upload stalled.",
        413: "The upload or the photo is past a limit.",
        415: "The file is not in an image format that the service reads.",
        422: "An option or a field is wrong, or the photo is empty, damaged or too small.",
        503: "The service cannot take the request now. Try again after Retry-After seconds.",
        504: "The deadline passed.",
    }
    content = {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}}
    return {status: {"description": meanings[status], "content": content} for status in statuses or meanings}


def upload_body(*, many: bool = False, needs: str | None = None, **other_fields: str) -> dict[str, Any]:
    """The request body, which FastAPI cannot infer because the routes read it themselves."""
    file = {"type": "string", "format": "binary"}
    fields = {"image": {"type": "array", "items": file, "minItems": 1} if many else file}
    fields |= {name: {**file, "description": description} for name, description in other_fields.items()}
    form = {"type": "object", "properties": fields, "required": ["image", *([needs] if needs else [])]}
    raw = {} if many or needs else {"application/octet-stream": {"schema": file}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}, **raw}}}
