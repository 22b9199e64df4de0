"""What users stored must open, whole, in every later release.

tests/stored/ has a small model for each released format, and beside it a generated photo with the answer of the day.
Format 1's has every cue family and a scene index, trained on generated scenes. Format 2's is a network alone.
Format 3's is format 1's with label transfer and measured turns. Never train them again:
a change that breaks this test needs a new format and a migration.
"""

from pathlib import Path

import numpy as np
import pytest

from surface_layout import SurfaceLayout
from surface_layout.models.manifest import FORMAT_VERSION
from surface_layout.models.store import find_models

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_format_gives_the_answer_that_it_gave(version):
    labeller = SurfaceLayout(STORED / f"format-{version}")
    with np.load(STORED / f"format-{version}.npz") as then:
        layout = labeller.label(then["photo"])
        assert (layout.maps().full == then["full"]).mean() > 0.98
        assert np.abs(layout.maps().confidence["navigable"].astype(int) - then["navigable"]).mean() < 3
        for part in then.keys() - {"photo", "full", "navigable"}:
            assert getattr(layout, part) == pytest.approx(then[part], abs=1e-3)
    assert len(labeller.model.scenes or ()) == (0 if version == 2 else 6)


@pytest.mark.parametrize(
    ("name", "part", "limit_mb"), [("default", "", 40), ("fast", "", 15), ("similar-scenes", "index", 15)]
)
def test_shipped_sizes(name, part, limit_mb):
    assert 0 < sum(path.stat().st_size for path in (find_models()[name] / part).iterdir()) < limit_mb * 1e6
