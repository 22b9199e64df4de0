import copy
import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the `network` extra")

from surface_layout.models.store import open_model
from surface_layout.training.network import export, merging
from surface_layout.training.network.mobilenet import MobileNet

SIDE = 128


def photos(seed, brightest=(255, 255, 255)):
    rng = np.random.default_rng(seed)
    return [SimpleNamespace(rgb=(rng.random((SIDE, SIDE, 3)) * brightest).astype(np.uint8)) for _ in range(2)]


def moments(network, samples):
    return merging.measure(network, [samples], SIDE**2)


@torch.no_grad()
def answers(network, samples):
    return network(torch.from_numpy(np.stack([one.rgb for one in samples])).permute(0, 3, 1, 2).float())


def two_layers(*arguments):
    torch.manual_seed(0)
    return torch.nn.Conv2d(3, 4, *arguments), torch.nn.Conv2d(3, 4, *arguments)


@pytest.mark.parametrize("arguments", [(1,), (3, 2, 1)])
def test_a_merged_layer_is_the_least_squares_fit_to_both_on_their_own_photos(arguments):
    (tuned, base), new, old = two_layers(*arguments), photos(0, (255, 60, 120)), photos(1)
    merged = copy.deepcopy(tuned)
    merging.merge(merged, base, moments(base, new), moments(base, old))

    def misfit(layer):
        on_new, on_old = answers(layer, new) - answers(tuned, new), answers(layer, old) - answers(base, old)
        return 0.6 * on_new.square().mean() + 0.4 * on_old.square().mean()

    for place in np.ndindex(merged.weight.shape):
        for step in (-0.01, 0.01):
            other = copy.deepcopy(merged)
            other.weight.data[place] += step
            assert misfit(other) > misfit(merged)


def test_scenes_with_nothing_in_common_each_keep_their_own_answers():
    (tuned, base), red, blue = two_layers(1), photos(0, (255, 0, 0)), photos(1, (0, 0, 255))
    merged, averaged = copy.deepcopy(tuned), copy.deepcopy(tuned)
    merging.merge(merged, base, moments(base, red), moments(base, blue))
    merging.average(averaged, base)
    for layer, samples in ((tuned, red), (base, blue)):
        errors = [(answers(one, samples) - answers(layer, samples)).abs().mean() for one in (merged, averaged)]
        assert errors[0] < 0.05 * errors[1]


def test_drift_is_how_far_the_answers_on_old_photos_have_moved():
    (tuned, base), old = two_layers(3), photos(0)
    moved = (answers(tuned, old) - answers(base, old)).square().mean() / answers(base, old).square().mean()
    assert merging.Drift(base, moments(base, old))(tuned).item() == pytest.approx(moved.item(), rel=1e-3)


def test_stored_moments_keep_their_diagonal_and_their_strongest_directions():
    layer, _ = two_layers(3)
    (exact,) = (measured := moments(layer, photos(0))).values()
    (stored,) = merging.from_bytes(merging.to_bytes(measured)).values()
    assert torch.allclose(stored.diag(), exact.diag(), rtol=1e-4)
    assert (stored - exact).norm() < 0.05 * exact.norm()


def test_moments_are_read_as_they_were_released():
    np.savez(content := io.BytesIO(), layer=np.float32([[1, 2], [3, 4]]))  # a direction, and the rest of the diagonal
    assert merging.from_bytes(content.getvalue())["layer"].tolist() == [[10, 2], [2, 20]]


def test_moments_are_no_part_of_a_models_version():
    fast = open_model("fast")
    assert replace(fast, files={"network.onnx": fast.files["network.onnx"]}).version == fast.version


def test_fast_has_moments_for_each_of_its_dense_layers():
    files, network = open_model("fast").files, MobileNet().folded()
    export.import_weights(network, files["network.onnx"])
    stored, measured = merging.from_bytes(files["moments.npz"]), moments(network, photos(0))
    assert {name: one.shape for name, one in stored.items()} == {name: one.shape for name, one in measured.items()}
