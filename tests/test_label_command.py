import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from PIL import Image

from surface_layout.bulk.outputs import write_output
from tests.servers import COMMAND, is_gone, wait_until
from tests.synthetic import View, Wall, encode, render, street


def photos(*names):
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(encode(street(seed, (96, 72))[0], "JPEG"))


def outputs():
    return sorted(str(path.parent.relative_to("layouts")) for path in Path("layouts").rglob("layout.json"))


def test_a_folder_resumes_and_a_bad_file_fails_alone(cli):
    photos("a.jpg", "a.png", "deep/a.JPG")
    Path("broken.jpg").write_text("no")
    printed = cli("label", ".", "--model", "paper", exit_code=1)
    assert "broken.jpg: The file is not an image" in printed and "3 done, 0 done before, 1 failed" in printed
    Path("broken.jpg").unlink()
    assert "0 done, 3 done before" in cli("label", ".", "--model", "paper")
    assert outputs() == ["a.jpg", "a.png", "deep/a.JPG"]
    reply = json.loads(Path("layouts/a.jpg/layout.json").read_text())
    with Image.open(Path("layouts/a.jpg", reply["overlay"])) as overlay:
        assert overlay.size == (96, 72)


def test_earlier_outputs_are_passed_over_but_not_photos_beside_another_layout_json(cli):
    photos("a.jpg")
    Path("layout.json").write_text('{"model": "the reply that curl saved here"}')
    assert "1 done, 0 done before" in cli("label", ".", "--model", "paper")
    assert "1 done, 0 done before" in cli("label", ".", "--model", "paper", "--out", "elsewhere")


def test_nothing_is_overwritten(cli):
    photos("one/x.jpg", "two/x.jpg", "three/x.jpg")
    cli("label", "one", "two", "--model", "paper")
    before = Path("layouts/x.jpg/labels_full.png").read_bytes()
    cli("label", "three/x.jpg", "--model", "paper")
    assert len(outputs()) == 3 and Path("layouts/x.jpg/labels_full.png").read_bytes() == before


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError):
        write_output(tmp_path / "photo", "key", {"first.png": b"", "no/such/folder": b""})
    assert not list(tmp_path.iterdir())


def test_two_runs_at_once_write_one_output(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        for number in range(30):
            folder = tmp_path / str(number)
            files = {"layout.json": b'{"key": "k"}'}
            assert set(threads.map(write_output, [folder] * 8, "k" * 8, [files] * 8)) == {folder}
    assert len(list(tmp_path.iterdir())) == 30


def test_what_a_folder_may_hold_stops_nothing(cli):
    long_name = "写" * 82 + ".jpg"
    photos("in/a.jpg", f"in/{long_name}", "elsewhere/b.jpg")
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/loop").symlink_to(".")
    Path("in/itself.jpg").symlink_to("itself.jpg")
    os.mkfifo("in/pipe.jpg")
    printed = cli("label", "in", "--model", "paper", exit_code=1)
    assert "3 done, 0 done before, 2 failed" in printed and "pipe.jpg: It is a broken link, a pipe" in printed
    assert outputs() == ["a.jpg", "linked/b.jpg", long_name]
    assert "3 done" in cli("label", "in", "--model", "paper", "--seed", 1, exit_code=1) and len(outputs()) == 6


def test_an_unreadable_subfolder_fails_alone(cli):
    photos("in/a.jpg", "in/closed/b.jpg")
    Path("in/closed").chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    run = subprocess.run([*as_a_user, *COMMAND, "label", "in", "--model", "paper"], capture_output=True, text=True)
    Path("in/closed").chmod(0o700)
    assert run.returncode == 1 and "closed: The folder cannot be read" in run.stderr and outputs() == ["a.jpg"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_stopped_run(cli, number):
    photos(*(f"in/{index}.jpg" for index in range(200)))
    with psutil.Popen([*COMMAND, "label", "in", "--model", "paper", "--jobs", "2"], stderr=subprocess.DEVNULL) as run:
        wait_until(lambda: any(Path("layouts").glob("*.jpg")), 120)
        children = run.children(recursive=True)
        run.send_signal(number)
    assert len(children) >= 2 and run.returncode
    wait_until(lambda: all(map(is_gone, children)), 10)


def test_a_map_for_map_server(cli):
    view = View(pitch_deg=15)
    Path("view.png").write_bytes(encode(render(view, [Wall((3, 4), (3, 0)), Wall((6, 0), (6, -6))])[0]))
    Path("camera.json").write_text(json.dumps(view.camera_info()))
    assert "--pitch-deg" in cli("label", "view.png", "--camera", "camera.json", "--height-m", 1, exit_code=1)
    cli("label", "view.png", "--camera", "camera.json", "--height-m", 1, "--pitch-deg", 15, "--popup")
    settings = yaml.safe_load(Path("layouts/view.png/map.yaml").read_text())
    with Image.open(Path("layouts/view.png", settings["image"])) as image:
        grey = np.array(image)

    def at(x, y):
        column, row = ((np.array([x, y]) - settings["origin"][:2]) / settings["resolution"]).astype(int)
        return grey[-1 - row, column]

    assert set(np.unique(grey)) == {0, 205, 254} and settings["free_thresh"] == 0.196
    assert (at(4, -1), at(4, 1), at(2, 0.5)) == (254, 205, 254)
    assert {"top_down.png", "popup.glb", "navigation.json"} <= {
        path.name for path in Path("layouts/view.png").iterdir()
    }


@pytest.mark.filterwarnings("ignore")  # Dask leaves sockets to the garbage collector
def test_a_dask_cluster_gives_the_same_files(cli):
    from distributed import LocalCluster

    photos(*(f"in/{number}.jpg" for number in range(5)))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        cli("label", "in", "--model", "paper", "--scheduler", cluster.scheduler_address, "--out", "there")
        assert "5 done" in cli("index", "in", "--scheduler", cluster.scheduler_address)
        with cluster.get_client() as client:
            assert any(client.run(lambda: "surface_layout.models.segments.predictor" in sys.modules).values())
    cli("label", "in", "--model", "paper", "--out", "here")
    for number in range(5):
        assert (
            Path(f"here/{number}.jpg/overlay.png").read_bytes() == Path(f"there/{number}.jpg/overlay.png").read_bytes()
        )


def test_every_navigation_option_is_a_flag(cli):
    Path("view.png").write_bytes(encode(render(View(pitch_deg=15), [Wall((3, 4), (3, -4))])[0]))
    cli("label", "view.png", "--fx", 500, "--height-m", 1, "--pitch-deg", 15, "--graded", "--free-level", 0.999)
    assert 15 in json.loads(Path("layouts/view.png/navigation.json").read_text())["grid"]["data"]
    assert "[default: 0.75]" in " ".join(cli("label", "--help").split())
