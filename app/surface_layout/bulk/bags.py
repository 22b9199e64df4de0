"""A camera's frames in a ROS 2 bag, with their stamps and their CameraInfo."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from surface_layout.bulk.pictures import Frame, Sampling
from surface_layout.core.arrays import Bytes
from surface_layout.errors import PhotoError
from surface_layout_client.ros.images import camera_fields, pixels_of

_IMAGES, _INFO = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"), "sensor_msgs/msg/CameraInfo"


@contextmanager
def _opened(path: Path) -> Iterator[AnyReader]:
    try:
        # Bags of Humble and before hold no definitions of their messages.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
            yield bag
    except PhotoError:
        raise
    except Exception as error:  # each kind of storage and of compression has errors of its own
        raise PhotoError(f"The bag cannot be read: {error}") from error


def count_frames(path: Path, sampling: Sampling) -> int:
    try:
        with _opened(path) as bag:
            return sum(one.msgcount for one in _images(bag, sampling.topic))
    except PhotoError:  # reading it will report that
        return 0


def read_frames(path: Path, sampling: Sampling) -> Iterator[tuple[Frame, bytes | Bytes]]:
    with _opened(path) as bag:
        images = _images(bag, sampling.topic)
        topic, infos = images[0].topic, _infos(bag, images[0].topic)

        def as_camera(raw: Any) -> bytes:
            return json.dumps(camera_fields(bag.deserialize(raw, _INFO))).encode()

        # The first CameraInfo may have been recorded just after the first image.
        camera = next((as_camera(raw) for _, _, raw in bag.messages(infos)), None) if infos else None
        number = -1
        for connection, received_ns, raw in bag.messages(images + infos):
            if connection.msgtype == _INFO:
                camera = as_camera(raw)
            elif (number := number + 1) % sampling.every == 0:
                image: Any = bag.deserialize(raw, connection.msgtype)
                stamp_ns = image.header.stamp.sec * 10**9 + image.header.stamp.nanosec or received_ns
                content = bytes(image.data) if hasattr(image, "format") else np.asarray(pixels_of(image))
                yield Frame(number, stamp_ns, camera, rectified="image_rect" in topic), content


def _images(bag: AnyReader, topic: str | None) -> list[Connection]:
    images = [one for one in bag.connections if one.msgtype in _IMAGES and one.msgcount]
    topics = sorted({one.topic for one in images})
    chosen = [one for one in topics if (one.strip("/") == topic.strip("/") if topic else "depth" not in one.lower())]
    if len(chosen) != 1:
        raise PhotoError(f"Name one of the bag's image topics with --topic: {', '.join(topics) or 'it has none'}.")
    return [one for one in images if one.topic == chosen[0]]


def _infos(bag: AnyReader, image_topic: str) -> list[Connection]:
    """As image_transport names it: camera_info beside the images. Another camera's would give wrong metres."""
    topic = image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
    return [one for one in bag.connections if one.msgtype == _INFO and one.topic.strip("/") == topic.strip("/")]
