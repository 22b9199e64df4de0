"""Requests over HTTP."""

import random
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import httpx
import orjson
from typing_extensions import Self

from surface_layout_client.inputs import Calibration, Picture, attachments_of, picture_bytes
from surface_layout_client.replies import ModelInfo, ObjectsReply
from surface_layout_client.results import LayoutResult, NavigationResult, ServiceError
from surface_layout_client.stream import Stream

_BATCH_BYTES, _BATCH_PHOTOS = 8 * 2**20, 64


class Client:
    """Sends photos to a running service.

    A photo is a path, the bytes of an image file, a PIL image or an RGB uint8 array. Keyword options are the
    service's query options, which its /docs page lists. A refusal raises ServiceError.

    Parameters
    ----------
    url
        Where the service is.
    api_key
        Its key, if it requires one.
    timeout_s
        How long to wait for an answer.
    retries
        How many more times to try a busy service, each after the wait that it asks for.
    """

    def __init__(
        self, url: str = "http://127.0.0.1:8000", *, api_key: str | None = None, timeout_s: float = 60, retries: int = 5
    ) -> None:
        self._url, self._retries, self._timeout_s = url.rstrip("/"), retries, timeout_s
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.Client(base_url=self._url, headers=self._headers, timeout=timeout_s)

    def models(self) -> list[ModelInfo]:
        """The models that the option `model` can name."""
        return orjson.loads(self._send("GET", "/v1/models").read())["models"]

    def layout(self, photo: Picture, *, mask: Picture | None = None, **options: Any) -> LayoutResult:
        """Label each pixel of a photo. `mask` is as for `navigation`."""
        return LayoutResult(orjson.loads(self._post("/v1/layout", photo, options, attachments_of(mask=mask))))

    def navigation(
        self, photo: Picture, *, camera: Calibration | None = None, mask: Picture | None = None, **options: Any
    ) -> NavigationResult:
        """Find the free ground in a frame.

        `camera` is a calibration file (its path or bytes) or the fields of a CameraInfo. `mask` is an image that
        is white where the robot hides the ground.
        """
        files = attachments_of(camera=camera, mask=mask)
        return NavigationResult(orjson.loads(self._post("/v1/navigation", photo, options, files)))

    def popup(
        self, photo: Picture, *, camera: Calibration | None = None, mask: Picture | None = None, **options: Any
    ) -> bytes:
        """Build a textured 3D model, as a glTF binary. `camera` and `mask` are as for `navigation`."""
        return self._post("/v1/popup", photo, options, attachments_of(camera=camera, mask=mask))

    def cutout(self, photo: Picture, **options: Any) -> bytes:
        """A PNG at the photo's full size: the mask of what `keep` names or, with output="rgba", the photo cut out."""
        return self._post("/v1/cutout", photo, options, {})

    def objects(
        self, photo: Picture, boxes: Sequence[Mapping[str, Any]], *, camera: Calibration | None = None, **options: Any
    ) -> ObjectsReply:
        """Place a detector's boxes, each with `box`, `score` and `class`, in the scene and revise their scores."""
        return orjson.loads(self._post("/v1/objects", photo, options, attachments_of(camera=camera, boxes=boxes)))

    def batch(self, photos: Iterable[Picture], **options: Any) -> Iterator[LayoutResult | ServiceError]:
        """A result or an error for each photo, in order. Any number is sent in requests of a modest size."""
        group: list[bytes] = []
        for content in map(picture_bytes, photos):
            if group and (len(group) == _BATCH_PHOTOS or sum(map(len, group)) + len(content) > _BATCH_BYTES):
                yield from self._batch(group, options)
                group = []
            group.append(content)
        if group:
            yield from self._batch(group, options)

    def stream(self, *, camera: Calibration | None = None, mask: Picture | None = None, **options: Any) -> Stream:
        """A live navigation stream. Use it in a `with` block."""
        url = f"ws{self._url.removeprefix('http')}/v1/navigation/stream"
        return Stream(url, self._headers, self._timeout_s, camera=camera, mask=mask, **options)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _batch(self, photos: list[bytes], options: dict[str, Any]) -> Iterator[LayoutResult | ServiceError]:
        files = [("image", (str(index), content)) for index, content in enumerate(photos)]
        try:
            response = self._send("POST", "/v1/layout/batch", options, files)
        except ServiceError as error:
            if error.status != 413 or len(photos) > 1:
                raise
            yield error  # one photo that is too large fails alone
            return
        with closing(response):
            for reply in map(orjson.loads, response.iter_lines()):
                yield ServiceError.of(reply["error"]) if "error" in reply else LayoutResult(reply)

    def _post(self, path: str, photo: Picture, options: dict[str, Any], attachments: dict[str, bytes]) -> bytes:
        files = attachments | {"image": picture_bytes(photo)}
        return self._send("POST", path, options, [(name, (name, content)) for name, content in files.items()]).read()

    def _send(self, method: str, path: str, options: dict[str, Any] | None = None, files: Any = None) -> httpx.Response:
        params = {name: value for name, value in (options or {}).items() if value is not None}
        retries = self._retries
        while True:
            response = self._http.send(self._http.build_request(method, path, params=params, files=files), stream=True)
            if response.is_success:
                return response
            response.read()
            wait = response.headers.get("retry-after", "")
            if response.status_code not in (429, 503) or not wait.isdecimal() or not retries:
                is_problem = response.headers.get("content-type") == "application/problem+json"
                raise ServiceError(
                    response.status_code, response.json()["detail"] if is_problem else response.text[:200]
                )
            retries -= 1
            time.sleep(int(wait) * random.uniform(1, 1.5))  # apart, so that refused clients do not return together
