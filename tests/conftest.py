import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from skimage import data as photos

from surface_layout import SurfaceLayout
from surface_layout.cli import main
from tests.servers import running_server
from tests.synthetic import encode, street

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SURFACE_LAYOUT_DATA"):
        pytest.skip("set SURFACE_LAYOUT_DATA to the folder of the data sets")
    return Path(os.environ["SURFACE_LAYOUT_DATA"])


@pytest.fixture(scope="session")
def paper():
    return SurfaceLayout("paper")


@pytest.fixture(scope="session")
def default():
    return SurfaceLayout()


@pytest.fixture(scope="session")
def motorcycle():
    """A real photo with a floor, from scikit-image."""
    return photos.stereo_motorcycle()[0]


@pytest.fixture(scope="session")
def jpeg():
    return encode(street()[0], "JPEG", quality=90)


@pytest.fixture(scope="session")
def server():
    with running_server(workers=2) as running:
        yield running


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run
