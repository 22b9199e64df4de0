import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

from surface_layout import SurfaceLayout
from surface_layout.errors import ModelError
from surface_layout.models.segments.similar_scenes import gist, writer
from surface_layout.models.segments.similar_scenes.clustering import largest_cluster
from surface_layout.models.segments.similar_scenes.entry import ENTRY
from surface_layout.models.segments.similar_scenes.index import SceneIndex
from surface_layout.models.segments.similar_scenes.search import EXACT_UP_TO, ExactSearch
from tests.synthetic import encode, street


def test_the_mirrored_descriptor_is_the_mirror_images(motorcycle):
    mirror = gist.describe(motorcycle[:, ::-1].copy()).astype(int)
    assert np.abs(gist.mirrored(gist.describe(motorcycle)) - mirror).max() <= 1


def test_the_largest_cluster_sheds_the_others():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(centre, 1, (count, 20)) for centre, count in ((0, 12), (9, 25), (-9, 8))])
    assert np.flatnonzero(largest_cluster(points)).tolist() == list(range(12, 37))
    assert largest_cluster(np.ones((5, 3))).all()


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
