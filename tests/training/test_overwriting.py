"""No command replaces or deletes what it did not make unless it is told to, and it refuses before the work starts."""

import shutil
from pathlib import Path

import pytest

from surface_layout.models.store import find_models, open_model, save_model
from tests.synthetic import write_data_set


@pytest.fixture
def refused(cli):
    write_data_set(Path("set"), [0])

    def run(*arguments):
        def files():
            return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

        before, printed = files(), cli(*arguments, exit_code=1)
        assert files() == before
        return printed

    return run


def write(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("{}")


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize("names", [["manifest.json", "labels.npz"], ["index/index.json"], ["notes/index/a.txt"]])
def test_a_folder_that_is_no_model_is_never_replaced(refused, names, flags):
    write(*(f"site/{name}" for name in names))
    assert "is not a model" in refused("train", "set", "--recipe", "similar-scenes", "--out", "site", *flags)


def test_a_model_is_replaced_only_on_request_and_then_whole(refused):
    shutil.copytree(find_models()["default"], "mine")
    assert "--overwrite" in refused("train", "set", "--out", "mine")
    write("mine/index/index.json")
    assert "holds index beside" in refused("train", "set", "--out", "mine", "--overwrite")
    shutil.rmtree("mine/index")
    save_model(open_model("paper"), Path("mine"), overwrite=True)
    assert {path.name for path in Path("mine").iterdir()} == {"manifest.json", *open_model("paper").files}


def test_results_are_replaced_only_on_request(refused, cli):
    write("evaluation.json", "experiments/results.json")
    assert "--overwrite" in refused("evaluate", "set") and "--overwrite" in refused("reproduce", "set")
    cli("evaluate", "set", "--model", "paper", "--overwrite")
    assert "safe_recall" in Path("evaluation.json").read_text()
