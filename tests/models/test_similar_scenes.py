import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

from surface_layout import SurfaceLayout
from surface_layout.core.classes import ROWS, Surface
from surface_layout.errors import ModelError
from surface_layout.models.segments.similar_scenes import gist, transfer, writer
from surface_layout.models.segments.similar_scenes.clustering import largest_cluster
from surface_layout.models.segments.similar_scenes.entry import ENTRY, cue_maps, make_entry
from surface_layout.models.segments.similar_scenes.index import SceneIndex
from surface_layout.models.segments.similar_scenes.search import EXACT_UP_TO, ExactSearch
from surface_layout.training.data import codes
from tests.synthetic import encode, street, true_layout


def test_the_mirrored_descriptor_is_the_mirror_images(motorcycle):
    mirror = gist.describe(motorcycle[:, ::-1].copy()).astype(int)
    assert np.abs(gist.mirrored(gist.describe(motorcycle)) - mirror).max() <= 1


def test_the_largest_cluster_sheds_the_others():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(centre, 1, (count, 20)) for centre, count in ((0, 12), (9, 25), (-9, 8))])
    assert np.flatnonzero(largest_cluster(points)).tolist() == list(range(12, 37))
    assert largest_cluster(np.ones((5, 3))).all()


def test_cue_maps_are_means_over_cells(motorcycle):
    rgb = motorcycle[:160, :320].copy()
    assert cue_maps(rgb)[:3] == pytest.approx(
        rgb.reshape(8, 20, 8, 40, 3).mean(axis=(1, 3)).transpose(2, 0, 1), abs=0.01
    )
    assert cue_maps(rgb, 16)[:3, 1, 2] == pytest.approx(rgb[5:25, 30:70].mean(axis=(0, 1)), abs=0.01)


def test_a_place_takes_the_class_of_its_look_alikes_and_distant_matches_say_nothing():
    def scene(green_columns):
        rgb, labels = np.full((240, 320, 3), 150, np.uint8), np.full((240, 320), codes.CENTER, np.uint8)
        rgb[:, green_columns], labels[:, green_columns] = (20, 160, 20), codes.POROUS
        return rgb, true_layout(labels)

    # The match has its hedge on the left, and the photo has it in the middle.
    matches = make_entry(0, *scene(np.s_[:120]))
    found = transfer.transferred(scene(np.s_[120:200])[0], matches, np.array([15.0]))
    assert found[Surface.POROUS, :, 7:9].min() > 0.8 and found[Surface.POROUS, :, :3].max() < 0.2
    close, distant = (transfer.evidence(found, np.ones((8, 8, 8)), np.array([one])) for one in (15.0, 30.0))
    assert close[ROWS["subclass"], 8, 8].argmax() == 1 and not distant.any()


def test_an_index_grows_and_never_returns_the_photo_itself(cli, motorcycle, monkeypatch):
    monkeypatch.setattr(writer, "PART_SIZE", 2)
    Path("in").mkdir()
    copies = [motorcycle, motorcycle[5:-5, 8:-8], motorcycle[:, ::-1]]
    for number, rgb in enumerate([*copies, samples.astronaut()]):
        Path(f"in/{number}.jpg").write_bytes(encode(rgb, "JPEG"))
    Path("in/bad.jpg").write_text("no")
    assert "4 done, 0 done before, 1 failed" in cli("index", "in")
    Path("in/street.png").write_bytes(encode(street()[0]))
    assert "1 done, 4 done before" in cli("index", "in")

    index = SceneIndex(Path("scene-index"))
    assert len(index) == 5 and len(index.matches(gist.describe(motorcycle), 5)) == 2
    nearest = index.matches(gist.describe(street(1)[0]), 1)
    assert nearest["surfaces"][0, 0, -1].mean() > 100  # the other street, with its ground
    own, shipped = (SurfaceLayout("similar-scenes", index=folder) for folder in (index.folder, None))
    assert own.model.version != shipped.model.version
    assert not np.allclose(own.label(motorcycle).scene_prior, shipped.label(motorcycle).scene_prior)

    Path("scene-index/index.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ModelError, match="Upgrade"):
        SceneIndex(Path("scene-index"))
    assert "not a scene index" in cli("index", "in", "--out", "in", exit_code=1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_large_index_finds_what_exact_search_finds(tmp_path):
    rng = np.random.default_rng(0)
    entries = np.zeros(EXACT_UP_TO + 1, ENTRY)
    entries["source"] = np.arange(len(entries))
    points = 128 + rng.normal(0, 1, (len(entries), 6)) @ rng.normal(0, 12, (6, gist.LENGTH))
    entries["descriptor"] = (points + rng.normal(0, 10, points.shape)).clip(0, 255)
    with writer.writing_to(tmp_path) as index_writer:
        for part in np.array_split(entries, 5):
            index_writer.add(part)
    query = entries["descriptor"][7]
    slow = np.argsort(((entries["descriptor"].astype(int) - query) ** 2).sum(axis=1))[:51]
    assert set(ExactSearch(entries["descriptor"]).nearest(query, 51)) == set(slow)
    assert len(set(SceneIndex(tmp_path).matches(query, 50)["source"]) & set(slow[1:])) >= 48
