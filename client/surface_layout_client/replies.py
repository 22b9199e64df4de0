"""The fields of every JSON reply. The service builds its replies and its OpenAPI document from these same types."""

from typing import Annotated, Any, Literal

from typing_extensions import NotRequired, TypedDict


class _JsonSchema:
    """More JSON Schema keywords for a field. Pydantic reads them where it is installed; the client does not need it."""

    def __init__(self, **keywords: object) -> None:
        self._keywords = keywords

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | self._keywords


Png = Annotated[str, _JsonSchema(contentEncoding="base64", contentMediaType="image/png")]
Point = Annotated[list[float], _JsonSchema(minItems=2, maxItems=2)]
RayStatus = Literal["obstacle", "clear", "unknown"]


class _Fields(TypedDict):
    pass


_Fields.__pydantic_config__ = {"extra": "forbid", "use_attribute_docstrings": True}  # type: ignore[attr-defined]


class ModelId(_Fields):
    name: str
    version: str
    """Changes whenever the model's answers can."""


class ModelInfo(ModelId):
    format_version: int
    extras: list[str]
    """Which of `terrain`, `segmentations` and `scene_prior` it can include."""
    cue_families: list[str]
    training_data: dict[str, int]
    """Photos by data set."""


class Models(_Fields):
    models: list[ModelInfo]


class Health(_Fields):
    status: str
    ready_workers: int


class Size(_Fields):
    width: int
    height: int


class Confidence(_Fields):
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


class Labels(_Fields):
    """Palette PNGs whose values are ids."""

    main: Png
    """1 support, 2 vertical, 3 sky."""
    full: Png
    """1 support, 2 left, 3 center, 4 right, 5 porous, 6 solid, 7 sky."""


class Polygon(_Fields):
    outer: list[Point]
    holes: list[list[Point]]


class Contour(_Fields):
    level: float
    boundary: list[Point]
    """Left to right, how far up each column is free from the bottom edge; y is the photo's height where none is."""
    polygons: list[Polygon]
    """Everything that is free at this level."""


class Horizon(_Fields):
    """Rows at the photo's left and right edge. They may lie outside it."""

    y_left: float
    y_right: float


class Reply(_Fields):
    model: ModelId
    image: Size
    """The photo, upright."""
    timing_ms: dict[str, float]
    """The worker's time by stage, and their `total`."""
    frame: NotRequired[int]
    """In a stream: the number of the frame that this answers, counted from 0."""
    dropped: NotRequired[int]
    """In a stream: how many frames so far were replaced by a newer one."""


class LayoutReply(Reply):
    """A part that `include` does not name is left out."""

    maps: Size
    confidence: NotRequired[Confidence]
    labels: NotRequired[Labels]
    terrain: NotRequired[Png]
    """A palette PNG: 0 not ground, 1 floor, 2 road, 3 pavement, 4 grass, 5 unpaved."""
    contours: NotRequired[list[Contour]]
    """In pixels of the upright photo."""
    horizon: NotRequired[Horizon | None]
    """Null where there is no estimate."""
    overlay: NotRequired[Png]
    classes: NotRequired[Png]
    """The overlay without its contours."""
    photo: NotRequired[Png]
    """The photo as the service read it: upright, and at the size of the maps."""
    segmentations: NotRequired[list[Png]]
    """Pictures of the individual segmentations at the working resolution, a colour for each segment."""
    scene_prior: NotRequired[Confidence]
    """The average of similar scenes."""


class Stamp(_Fields):
    sec: int
    nanosec: int


class Header(_Fields):
    stamp: Stamp
    frame_id: str


class LaserScan(_Fields):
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


class Origin(_Fields):
    position: dict[Literal["x", "y", "z"], float]
    orientation: dict[Literal["x", "y", "z", "w"], float]


class MapMetaData(_Fields):
    map_load_time: Stamp
    resolution: float
    width: int
    height: int
    origin: Origin


class OccupancyGrid(_Fields):
    """nav_msgs/OccupancyGrid, in the scan's frame."""

    header: Header
    info: MapMetaData
    data: list[int]
    """Row-major from the origin corner: -1 unknown, 0 free, 100 an obstacle's foot."""


class Pose(_Fields):
    height_m: float
    pitch_deg: float
    roll_deg: float
    estimated: bool
    """Whether pitch and roll came from the horizon."""


class GroundContour(_Fields):
    level: float
    boundary: list[Point]
    """x and y in metres of each known ray's end, from right to left."""


class NavigationReply(Reply):
    """All but `contours`, `labels`, `terrain` and `overlay` need a camera."""

    contours: NotRequired[list[Contour]]
    labels: NotRequired[Labels]
    terrain: NotRequired[Png]
    """A palette PNG: 0 not ground, 1 floor, 2 road, 3 pavement, 4 grass, 5 unpaved."""
    overlay: NotRequired[Png]
    """The frame with its free ground in green and, with a camera, the scan and a view from above."""
    pose: NotRequired[Pose]
    contours_m: NotRequired[list[GroundContour]]
    scan: NotRequired[LaserScan]
    ray_status: NotRequired[list[RayStatus]]
    ray_start: NotRequired[list[float | None]]
    """The nearest visible ground along each ray. Nothing is known of what is nearer."""
    grid: NotRequired[OccupancyGrid]


class Viewpoint(Pose):
    height_assumed: bool
    """If so, distances and heights are for a camera at eye level."""


class PlacedObject(_Fields):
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


class ProblemDetails(_Fields):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    """The cause and the remedy."""
