"""Whole trainings, through the command line, on a handful of generated scenes."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from scipy.io import savemat

from surface_layout import SurfaceLayout
from surface_layout.training import jobs, recipes
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.experiments import protocol, trials, variants
from surface_layout.training.trees.boosting import Boosting
from tests.synthetic import street, write_data_set


@pytest.fixture(autouse=True)
def small_recipes(monkeypatch):
    few = Boosting(12, min_leaf_samples=5)
    for name, recipe in recipes.RECIPES.items():
        labels = dict.fromkeys(recipe.labels, few)
        small = replace(
            recipe,
            same_label=few,
            homogeneity=few,
            majority=few,
            labels=labels,
            segment_samples=4000,
            pair_samples=4000,
        )
        monkeypatch.setitem(recipes.RECIPES, name, small)


@pytest.fixture(scope="module")
def streets(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("data") / "train", range(50))


def accuracy(cli, model):
    unseen = write_data_set(Path("unseen"), range(100, 104))
    assert "main: true, found" in cli("evaluate", unseen, "--model", model)
    (report,) = json.loads(Path("evaluation.json").read_text())["sets"].values()
    return report["figures"]["main"]["value"]


def test_train_evaluate_and_resume(cli, streets):
    cli("train", streets, "--out", "mine", "--jobs", 2)
    assert accuracy(cli, "mine") > 93
    version, cached = (
        SurfaceLayout("mine").model.version,
        {p: p.stat().st_mtime_ns for p in Path(".surface-layout-cache").glob("*/*")},
    )
    cli("train", streets, "--out", "again", "--jobs", 1)
    assert SurfaceLayout("again").model.version == version
    assert cached == {p: p.stat().st_mtime_ns for p in Path(".surface-layout-cache").glob("*/*")}


def test_the_cache_depends_on_all_of_the_code(tmp_path):
    package = shutil.copytree(Path(jobs.__file__).parents[1], tmp_path / "surface_layout")

    def key():
        script = "from surface_layout.training.jobs import Cache, Path; print(Cache(Path()).path('network', 1))"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    before = key(), key()
    with (package / "training/network/losses.py").open("a") as file:
        file.write("WEIGHT = 2")
    assert before[0] == before[1] != key()


def test_similar_scenes(cli, tmp_path, paper):
    data = write_data_set(tmp_path / "few", range(8))
    cli(
        "train",
        data,
        "--recipe",
        "similar-scenes",
        "--unlabelled",
        write_data_set(tmp_path / "more", range(50, 54)) / "images",
        "--out",
        "mine",
    )
    labeller = SurfaceLayout("mine")
    assert len(labeller.model.scenes) == 12 and len(labeller.label(street()[0]).segmentations) == 20
    assert accuracy(cli, "mine") > 90
    rgb = street(70)[0]
    assert (labeller.label(rgb).maps().main == paper.label(rgb).maps().main).mean() > 0.995


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_new_network(cli, streets):
    pytest.importorskip("torch", reason="needs the `network` extra")
    cli("train", streets, "--recipe", "default", "--steps", 12, "--jobs", 1, "--out", "mine")
    assert accuracy(cli, "mine") > 85


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_network_alone_learns_from_a_teacher(cli, tmp_path):
    pytest.importorskip("torch", reason="needs the `network` extra")
    few, more = write_data_set(tmp_path / "few", range(4)), write_data_set(tmp_path / "more", range(4, 8)) / "images"
    cli("train", few, "--unlabelled", more, "--recipe", "fast", "--steps", 50, "--jobs", 1, "--out", "mine")
    assert accuracy(cli, "mine") > 85
    assert {path.name for path in Path("mine").iterdir()} == {"manifest.json", "network.onnx", "moments.npz"}
    again = "train", few, "--recipe", "fast", "--steps", 2, "--jobs", 1, "--out", "again", "--warm-start"
    assert "not a model of the recipe `fast`" in cli(*again, "paper", exit_code=1)
    cli(*again, "mine")
    shutil.rmtree("unseen")
    Path("evaluation.json").unlink()
    assert accuracy(cli, "again") > 85  # which two steps from the pretrained network are far from


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_large_teacher_is_trained_first_and_changes_what_is_learned(cli, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the `network` extra")
    monkeypatch.setattr("surface_layout.training.network.recipes.LARGE_WIDTH", 384)  # to be quick
    few = write_data_set(tmp_path / "few", range(3))
    command = "train", few, "--recipe", "fast", "--warm-start", "fast", "--steps", 1, "--jobs", 1, "--out"
    cli(*command, "taught", "--large-teacher")
    assert len(list(Path(".surface-layout-cache/network").iterdir())) == 2
    cli(*command, "plain")
    taught, plain = (Path(name, "network.onnx").read_bytes() for name in ("taught", "plain"))
    assert taught != plain and accuracy(cli, "taught") > 85


def test_an_absent_device_stops_training(cli, streets):
    pytest.importorskip("torch", reason="needs the `network` extra")
    assert "cuda:9" in cli("train", streets, "--recipe", "fast", "--device", "cuda:9", "--out", "mine", exit_code=1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_training_on_the_cpu_leaves_a_gpu_alone(cli, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the `network` extra")
    asked, start = set(), onnxruntime.InferenceSession
    cpu, cuda = "CPUExecutionProvider", "CUDAExecutionProvider"

    def noting(content, options, providers):
        asked.add(providers[0][0])
        return start(content, options)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [cuda, cpu])
    monkeypatch.setattr(onnxruntime, "InferenceSession", noting)
    few = write_data_set(tmp_path / "few", range(6))
    cli("train", few, "--from", "default", "--steps", 1, "--jobs", 1, "--device", "cpu", "--out", "mine")
    assert asked == {cpu}


def write_paper_format(folder, count, first):
    folder.mkdir()
    entries = np.zeros(count, [("imname", object), ("segimage", object), ("labels", object)])
    for seed in range(count):
        rgb, labels = street(seed, (64, 48))
        Image.fromarray(rgb).save(folder / f"p{seed}.jpg")
        entries[seed] = f"p{seed}.jpg", 8 - labels, np.arange(7, 0, -1)
    order = np.random.default_rng(1).permutation(count) + 1
    savemat(folder / "allimsegs2.mat", {"imsegs": entries})
    savemat(folder / "rand_indices.mat", {"cluster_images": order[:first] * 1.0, "cv_images": order[first:] * 1.0})
    return [f"p{number - 1}" for number in order]


def test_the_papers_cross_validation(tmp_path):
    names = write_paper_format(tmp_path / "paper", 300, 50)
    chosen = protocol.paper_protocol(open_data_set(tmp_path / "paper"), tmp_path / "paper/rand_indices.mat")
    assert [example.name for example in chosen.for_same_label.examples] == names[:50]
    assert len(chosen.folds) == 5
    for number, fold in enumerate(chosen.folds, start=1):
        block = names[50 * number : 50 * number + 50]
        assert [example.name for example in fold.test.examples] == block
        assert {example.name for example in fold.train.examples} == set(names[50:]) - set(block)


def test_reproduce(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        variants, "as_published", lambda trees=20, leaves=8: Boosting(min(trees, 4), leaves, min_leaf_samples=5)
    )
    write_paper_format(tmp_path / "paper", 6, 1)
    printed = cli("reproduce", "paper", "--indoor", write_data_set(tmp_path / "rooms", range(5)), "--jobs", 1)
    assert "rand_indices.mat" in printed and "trained indoors" in printed and "(88.1)" in printed
    results = json.loads(Path("experiments/results.json").read_text())
    assert results["truth"]["main"] > 90 and results["multiple"]["main"] > 85
    assert {f"beta: {beta}" for beta in trials.BETAS} <= results.keys()
    assert len(list(Path("experiments").glob("*.png"))) == 7
