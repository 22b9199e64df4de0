"""What gets installed, and what each part loads."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **settings):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **settings).stdout


def wheel_of(project, folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=project)
    return next(folder.glob("*.whl"))


def test_the_wheel_gives_a_scan_beside_a_users_own_app(tmp_path):
    with zipfile.ZipFile(wheel_of(ROOT, tmp_path)) as wheel:
        wheel.extractall(tmp_path / "site")
    installed = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert installed == {"surface_layout", "surface_layout_client"}
    (tmp_path / "app.py").write_text(
        "from surface_layout import SurfaceLayout\n"
        "from surface_layout.models.store import SHIPPED\n"
        f"scan = SurfaceLayout().navigate({str(ROOT / 'docs/photo.jpg')!r}, hfov_deg=60, height_m=1, pitch_deg=5)\n"
        "print(SHIPPED, (scan.ranges > 0).sum())"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    models, rays = run(sys.executable, "app.py", cwd=tmp_path, env=environment).split()
    assert Path(models) == tmp_path / "site/surface_layout/model_store" and int(rays) > 100


def test_the_client_works_alone_on_its_oldest_python_and_libraries(server, tmp_path):
    python = shutil.which(os.environ.get("SURFACE_LAYOUT_PYTHON_3_10", ""))
    if not python:
        pytest.skip("set SURFACE_LAYOUT_PYTHON_3_10 to a Python 3.10; .ci/run installs one")
    run(python, "-m", "venv", tmp_path / "venv")
    client = shutil.copytree(ROOT / "client", tmp_path / "client")  # setuptools builds in the source folder
    needed = re.findall(r'"([\w-]+)>=([\d.]+)"', (client / "setup.py").read_text())
    whole = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert len(needed) == 6 and {name for name, _ in needed} <= {one.split(">=")[0] for one in whole}
    run(tmp_path / "venv/bin/pip", "install", "--quiet", client, *map("==".join, needed))
    script = f"""
from importlib.util import find_spec
from PIL import Image
from surface_layout_client import Client
from surface_layout_client.ros import images, link, mount, scans
photo = Image.open({str(ROOT / "docs/photo.jpg")!r})
with Client({server.url!r}) as client, client.stream(hfov_deg=60, height_m=1, pitch_deg=5) as stream:
    stream.send(photo)
    print(client.layout(photo).labels["main"][5, 400], (stream.receive(30).ranges > 0).any(), find_spec("cv2"))
"""
    assert run(tmp_path / "venv/bin/python", "-c", script, cwd=tmp_path) == "3 True None\n"


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("surface_layout.cli", ["numpy", "pydantic", "joblib"]),
        ("surface_layout_client", ["cv2", "numba", "pydantic"]),
        ("surface_layout.service.server", ["cv2", "numba", "numpy"]),
        ("surface_layout.service.worker", ["torch", "lightgbm", "fastapi", "httpx"]),
        ("surface_layout.training.evaluation.scoring", ["torch", "lightgbm"]),
    ],
)
def test_each_process_loads_only_what_it_needs(module, unwanted):
    assert run(sys.executable, "-c", f"import sys, {module}; print(sorted(sys.modules.keys() & {unwanted}))") == "[]\n"


def test_onnx_runtime_keeps_no_device_id_for_telemetry(tmp_path):
    run(sys.executable, "-c", "from surface_layout import SurfaceLayout; SurfaceLayout()", env={"HOME": str(tmp_path)})
    assert not list(tmp_path.rglob("*nnx*"))
