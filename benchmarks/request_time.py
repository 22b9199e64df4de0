"""A 640×480 request at the client, stage by stage, with the server and its one worker pinned to one core."""

import io
import itertools
import pickle
import statistics
import time
import warnings
from importlib.util import find_spec

import numpy as np

from benchmarks.measuring import ONE_CORE, median_ms, peak_mb, print_table, yardstick_ms, york_photos
from surface_layout.api.options import Options
from surface_layout.api.request import Request
from surface_layout.core.hardware import Hardware
from surface_layout.core.process import prepare_worker
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.geometry.lens import Lens
from surface_layout.models.network.session import Session
from surface_layout.models.store import open_model, open_predictor
from surface_layout.navigation.rays import view_ground
from surface_layout.navigation.steadying import History
from tests.servers import running_server

REQUESTS = {
    "paper": "layout?model=paper",
    "similar-scenes": "layout?model=similar-scenes",
    "default": "layout",
    "default, navigation": "navigation?fx=675&height_m=1.5&pitch_deg=0",
    "fast": "layout?model=fast",
    "fast, navigation": "navigation?model=fast&fx=675&height_m=1.5&pitch_deg=0",
}


def segformer_ms() -> float:
    """SegFormer-B0's forward pass at 512×512 on one thread. Random weights time the same."""
    import torch
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    network, graph = SegformerForSemanticSegmentation(SegformerConfig(num_labels=150)).eval(), io.BytesIO()
    pixels = torch.rand(1, 3, 512, 512)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (pixels,), graph, input_names=["photo"], dynamo=False)
    session = Session(graph.getvalue(), Hardware())
    return median_ms(lambda photo: session(photo=photo), [pixels.numpy()] * 9)


def steadying_ms(photos: list[bytes]) -> dict[str, float]:
    """What a still scene adds to a frame of a stream, and what a new pitch does."""
    predictor, history = open_predictor(open_model("default")), History()
    request = Request(predictor, photos[0])
    layout, lens = request.layout(Options()), Lens.centred((640, 480), 675)

    def steady(_: int) -> None:
        pickle.loads(pickle.dumps(history))  # it travels to the worker and back
        history.steadied(layout, request.photo.rgb, "navigable", None)

    return {
        "steadying": median_ms(steady, range(30)),
        "a new pitch": median_ms(lambda step: view_ground(Camera(lens, Pose(1.5, step / 9)), lens.size, 10), range(30)),
    }


def main() -> None:
    photos = york_photos()
    with running_server("--only", "fast") as server:  # and so the start below is a second one
        for photo, name in itertools.product(photos, ("fast", "fast, navigation")):
            server.http.post(f"/v1/{REQUESTS[name]}", content=photo).raise_for_status()
        print(f"A worker that serves only fast: at most {peak_mb(server.workers()[0]):.0f} MB.\n")
    started = time.perf_counter()
    with running_server(prefix=ONE_CORE) as server:
        start_s = time.perf_counter() - started
        timings, yardsticks = {name: [] for name in REQUESTS}, []
        for photo in photos * 3:
            yardsticks.append(yardstick_ms([photo]))  # in turn with the requests, so that both meet the same noise
            for name, request in REQUESTS.items():
                sent = time.perf_counter()
                response = server.http.post(f"/v1/{request}", content=photo)
                spent = 1000 * (time.perf_counter() - sent)
                stages = response.raise_for_status().json()["timing_ms"]
                timings[name].append({"JSON and HTTP": spent - stages.pop("total"), **stages, "request": spent})
        memory = peak_mb(server.workers()[0])

    prepare_worker()
    yardstick = statistics.median(yardsticks)
    medians = {
        name: {stage: statistics.median(one[stage] for one in runs) for stage in runs[0]}
        for name, runs in timings.items()
    }
    stages = sorted(
        dict.fromkeys(stage for one in medians.values() for stage in one),
        key=lambda stage: (stage == "request", stage == "JSON and HTTP"),
    )
    rows = [[stage, *(f"{one[stage]:.1f}" if stage in one else "" for one in medians.values())] for stage in stages]
    print_table(
        ["ms", *medians],
        [*rows, ["of the yardstick", *(f"{one['request'] / yardstick:.3f}" for one in medians.values())]],
    )

    others = {"yardstick": yardstick, **steadying_ms(photos)}
    if find_spec("transformers"):
        others["SegFormer-B0's forward pass"] = segformer_ms()
    print_table(
        ["", "ms", "of the yardstick"],
        [[name, f"{ms:.1f}", np.round(ms / yardstick, 3)] for name, ms in others.items()],
    )
    print(f"The worker, with every model loaded: at most {memory:.0f} MB. A second start is ready in {start_s:.1f} s.")


if __name__ == "__main__":
    main()
