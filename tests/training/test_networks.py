"""The parts of network training. Whole trainings are in test_training.py."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the `network` extra")

from surface_layout.core.classes import Surface
from surface_layout.core.hardware import Hardware
from surface_layout.core.terrain import TERRAINS
from surface_layout.errors import ModelError
from surface_layout.models.network.session import Session
from surface_layout.models.store import open_model
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.network import augmentation, export, samples
from surface_layout.training.network.backbone import Backbone
from surface_layout.training.network.batches import Batches, Schedule
from surface_layout.training.network.depthwise import DepthwiseConv2d
from surface_layout.training.network.losses import distillation_loss, holding_loss
from surface_layout.training.network.mobilenet import MobileNet, unfold
from surface_layout.training.network.optimisers import Optimiser
from surface_layout.training.network.outputs import KINDS
from surface_layout.training.network.verges import with_verge
from tests.synthetic import write_data_set

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize(("side", "stride", "size"), [(3, 1, (6, 9)), (5, 1, (3, 4)), (3, 2, (8, 6)), (5, 2, (7, 9))])
def test_the_depthwise_gradients_are_torchs(side, stride, size):
    torch.manual_seed(0)
    layer, maps = DepthwiseConv2d(5, side, stride), torch.randn(2, 5, *size, requires_grad=True)
    ours, slow = (
        torch.autograd.grad(layer.train(training)(maps).square().sum(), [maps, layer.weight])
        for training in (True, False)
    )
    torch.testing.assert_close(ours, slow, rtol=1e-4, atol=1e-4)


def test_a_network_alone_survives_export_and_import():
    torch.manual_seed(0)
    network, photo = MobileNet(), 255 * torch.rand(1, 3, 96, 192)
    network(photo)  # so that its batch normalisations are not the identity
    expected = {name: one.detach().numpy() for name, one in network.eval()(photo).items()}
    content, again = export.export_mobilenet(network, {"scores", "terrain"}), MobileNet().folded()
    assert export.import_weights(again, content) == {"scores", "terrain"}
    served = Session(content, Hardware())(photo=photo.numpy())
    for name, one in served.items():
        assert one == pytest.approx(expected[name], abs=1e-4)
        assert again(photo)[name].detach().numpy() == pytest.approx(expected[name], abs=1e-4)


def test_unfolding_changes_no_answer(motorcycle):
    network, photo = (
        MobileNet().folded().to(memory_format=torch.channels_last),
        torch.tensor(motorcycle[None, :256, :320]).permute(0, 3, 1, 2).float(),
    )
    export.import_weights(network, open_model("fast").files["network.onnx"])
    expected = network(photo)["scores"]
    unfold(network, [network], photo)
    torch.testing.assert_close(network(photo)["scores"], expected, rtol=0, atol=0.01)
    torch.testing.assert_close(network.train()(photo)["scores"], expected, rtol=0, atol=0.2)


def test_muon_moves_the_networks_own_weights():
    torch.manual_seed(0)
    network, photo = MobileNet().to(memory_format=torch.channels_last), 255 * torch.rand(2, 3, 96, 128)
    optimiser = Optimiser([(network, 0.01)], muon=True)
    before = {name: weight.clone() for name, weight in network.named_parameters() if weight.ndim > 1}
    sum(one.square().mean() for one in network(photo).values()).backward()
    optimiser.step(1)
    moved = {name: (network.get_parameter(name) - weight).abs().max() for name, weight in before.items()}
    assert not [name for name, step in moved.items() if step < 1e-3]  # more than its decay


def test_a_quantised_backbone_can_be_trained_further(motorcycle):
    content, backbone = open_model("default").files["backbone.onnx"], Backbone().eval()
    export.import_weights(backbone, content)
    photo = motorcycle[:112, :140].transpose(2, 0, 1)[None].astype(np.float32)
    served = Session(content, Hardware())(photo=photo)["features"]
    assert np.corrcoef(served.ravel(), backbone(torch.from_numpy(photo)).detach().numpy().ravel())[0, 1] > 0.97


def test_a_views_labels_follow_its_pixels(tmp_path, monkeypatch):
    for effect in ("with_gloss", "dimmed", "with_shadow_or_glare", "through_another_sensor"):
        monkeypatch.setattr(augmentation.lighting, effect, lambda rgb, *_: rgb)
    sample = samples.from_labels(open_data_set(write_data_set(tmp_path, [0], (320, 240))).examples[0])
    views = [augmentation.random_view(lambda: sample, (256, 192), np.random.default_rng(seed)) for seed in range(60)]
    surfaces = np.array([view.surfaces for view in views]) > 250
    redness = np.array([view.rgb[::2, ::2].astype(int) @ (1, 0, -1) for view in views])
    assert (redness[surfaces[..., Surface.SKY]] < -40).mean() > 0.97
    assert (np.abs(redness[surfaces[..., Surface.GROUND]]) < 25).mean() > 0.97
    assert surfaces[..., Surface.SOLID].any()  # the street has nothing solid, so that is a cable
    # The wall on a street's right faces left, in a mirror too.
    left, right = (np.nonzero(surfaces[..., one])[2].mean() for one in (Surface.LEFT, Surface.RIGHT))
    assert left > 90 and right < 38


def test_no_attention_block_of_fast_is_dead(motorcycle):
    """Training can silence a block for good, and no figure says why the network is weak."""
    network, fired = MobileNet().folded(), []
    export.import_weights(network, open_model("fast").files["network.onnx"])
    for block in network.decoder.context[:-1]:
        block.fc1.register_forward_hook(lambda _, __, units: fired.append((units[0] > 0).any(dim=0).float().mean()))
    network(torch.tensor(motorcycle[None, :480:2, :640:2][:, :224]).permute(0, 3, 1, 2).float())
    assert len(fired) == 3 and min(fired) > 0.5


def test_a_margin_lowers_the_score_of_ground_and_no_other():
    network, photo = MobileNet().eval(), 255 * torch.rand(1, 3, 64, 96)
    before = network(photo)["scores"]
    network.doubt_ground(0.3)
    expected = -0.3 * (torch.arange(len(Surface)) == Surface.GROUND)[:, None, None]
    assert torch.allclose(network(photo)["scores"] - before, expected, atol=1e-4)


def _plain_ground(colour, *terrains):
    """Sky above, and below it ground that may be any of these terrains."""
    rgb, kinds = np.full((240, 320, 3), (90, 140, 250), np.uint8), np.zeros((60, 80, KINDS), np.uint8)
    rgb[120:], kinds[30:, :, [TERRAINS.index(name) for name in terrains]] = colour, 255
    return samples.Sample(rgb, np.zeros((1, 1, len(Surface)), np.uint8), kinds, np.full((2, 3), np.nan))


def _verges(view, donor):
    made = [with_verge(view.rgb, view.kinds, lambda: donor, np.random.default_rng(seed)) for seed in range(30)]
    return np.array([rgb[2::4, 2::4] for rgb, _ in made]).astype(int), np.array([kinds for _, kinds in made])


def test_a_verge_lies_on_the_ground_and_has_the_terrain_that_it_shows():
    road = _plain_ground((120, 120, 120), "road")
    rgb, kinds = _verges(road, _plain_ground((40, 160, 40), "grass"))
    is_grass = kinds[..., TERRAINS.index("grass")] == 255
    assert 0.02 < is_grass.mean() < 0.3
    assert (is_grass == (rgb[..., 1] > 2 * rgb[..., 2])).mean() > 0.999
    assert (kinds.sum(axis=3) == road.kinds.sum(axis=2)).all()


@pytest.mark.parametrize(("view", "donor"), [(["floor"], ["grass"]), (["road"], ["grass", "unpaved"])])
def test_no_verge_is_laid_indoors_or_from_a_partial_label(view, donor):
    view = _plain_ground((120, 120, 120), *view)
    rgb, kinds = _verges(view, _plain_ground((40, 160, 40), *donor))
    assert (rgb == view.rgb[2::4, 2::4]).all() and (kinds == view.kinds).all()


def _room(*, table):
    """A blue wall above a grey floor, and perhaps a red table top on that."""
    plain = _plain_ground((120, 120, 120), "floor")
    surfaces = np.zeros((60, 80, len(Surface)), np.uint8)
    surfaces[:30, :, Surface.CENTER], surfaces[30:, :, Surface.GROUND] = 255, 255
    if table:
        plain.rgb[140:200, 80:240] = (220, 30, 30)
        surfaces[35:50, 20:60] = 255 * (np.arange(len(Surface)) == Surface.OTHER_SUPPORT)
        plain.kinds[35:50, 20:60] = 255 * (np.arange(KINDS) == len(TERRAINS))
    return samples.Sample(plain.rgb, surfaces, plain.kinds, plain.horizon)


def test_furniture_from_another_room_brings_its_labels(monkeypatch):
    for effect in ("with_gloss", "dimmed", "with_shadow_or_glare", "through_another_sensor"):
        monkeypatch.setattr(augmentation.lighting, effect, lambda rgb, *_: rgb)
    views = []
    for seed in range(40):
        photos = itertools.chain([_room(table=False)], itertools.repeat(_room(table=True)))
        views.append(augmentation.random_view(photos.__next__, (256, 192), np.random.default_rng(seed)))
    is_red = np.array([(view.rgb[1::4, 1::4] == (220, 30, 30)).all(axis=2) for view in views])
    is_top = np.array([view.kinds[..., len(TERRAINS)] > 127 for view in views])
    is_ground = np.array([view.surfaces[::2, ::2, Surface.GROUND] > 127 for view in views])
    assert 3 < is_top.any(axis=(1, 2)).sum() < 20
    assert is_red[is_top].mean() > 0.85 and is_top[is_red].mean() > 0.97 and is_ground[is_red].mean() < 0.01


def test_workers_draw_the_same_views_and_a_resumed_run_goes_on_with_them():
    sets, schedule = [[_room(table=False)], [_room(table=True)]], Schedule(4, 3, 96 * 128, 32)
    alone = list(Batches(sets, schedule, torch.device("cpu")).over(range(4)))
    resumed = list(Batches(sets, schedule, torch.device("cpu"), workers=2).over(range(1, 4)))
    torch.testing.assert_close(resumed, alone[1:], rtol=0, atol=0, equal_nan=True)
    assert not torch.equal(alone[0]["rgb"], alone[1]["rgb"])


def test_mixup_gives_every_second_view_a_smaller_share_of_the_one_before_in_photo_and_labels_alike():
    sets, schedule = [[_room(table=False)], [_room(table=True)]], Schedule(1, 9, 96 * 128, 32)
    apart, mixed = (Batches(sets, replace(schedule, mixup=flag), torch.device("cpu"))[0] for flag in (False, True))
    own, other, found = apart["rgb"][1::2].float(), apart["rgb"][:-1:2].float(), mixed["rgb"][1::2].float()
    shares = ((found - own) * (other - own)).sum((1, 2, 3), True) / (other - own).square().sum((1, 2, 3), True)
    assert 0.1 < shares.max() <= 0.5
    for name in ("rgb", "surfaces", "kinds"):
        assert torch.equal(mixed[name][::2], apart[name][::2])
        wanted = apart[name][1::2].float().lerp(apart[name][:-1:2].float(), shares)
        torch.testing.assert_close(mixed[name][1::2].float(), wanted, rtol=0, atol=3)


def _outputs(scores):
    """As a network's, with no opinion but these scores."""
    sizes = {"terrain": (len(TERRAINS), 24, 24), "furniture": (2, 24, 24), "below_horizon": (2, 6, 6)}
    return {"scores": scores, **{name: torch.zeros(1, *size) for name, size in sizes.items()}}


def _targets():
    sizes = {"surfaces": (len(Surface), 48, 48), "kinds": (KINDS, 24, 24), "below_horizon": (6, 6)}
    return {name: torch.zeros(1, *size) for name, size in sizes.items()}


@pytest.mark.parametrize(
    ("teacher", "sample", "learned"),
    [(Surface.SOLID, Surface.GROUND, Surface.SOLID), (Surface.CENTER, Surface.LEFT, Surface.LEFT)],
)
def test_the_large_teacher_outweighs_the_sample_except_in_facing(teacher, sample, learned):
    scores, targets = torch.zeros(1, len(Surface), 48, 48, requires_grad=True), _targets()
    taught = _outputs(torch.zeros_like(scores))
    taught["scores"][:, teacher], targets["surfaces"][:, sample] = 20, 255
    distillation_loss(_outputs(scores) | {f"teacher_{name}": one for name, one in taught.items()}, targets).backward()
    first, second = scores.grad[0, :, 0, 0].argsort()[:2].tolist()
    assert first == learned and {first, second} == {teacher, sample}


def _pull_on_ground(labelled_rows):
    """How fine-tuning moves each row's score of ground, from a base model that leans to ground everywhere."""
    scores = torch.zeros(1, len(Surface), 48, 48)
    scores[:, Surface.GROUND] = 3
    old, targets = _outputs(scores), _targets()
    outputs = {name: one.clone().requires_grad_() for name, one in old.items()}
    for surface, rows in labelled_rows.items():
        targets["surfaces"][:, surface, rows] = 255
    holding_loss(outputs | {f"teacher_{name}": one for name, one in old.items()}, targets).backward()
    return -outputs["scores"].grad[0, Surface.GROUND].sum(dim=1)


def test_fine_tuning_follows_labels_insists_on_both_sides_of_their_edge_and_holds_still_without_them():
    pull = _pull_on_ground({Surface.SOLID: slice(12, 24), Surface.GROUND: slice(24, 48)})
    unlabelled, obstacle, foot, edge, floor = pull[[3, 15, 21, 24, 39]]
    assert foot < obstacle < 0 < floor < edge and abs(unlabelled) < 0.01 * floor


def test_a_network_of_another_make_is_refused_for_training_with_the_cause():
    other = (Path(__file__).parents[1] / "stored/format-2/network.onnx").read_bytes()
    wider = MobileNet().folded()
    wider.decoder.horizon = torch.nn.Conv2d(128, 3, 1)
    for network, content in (MobileNet().folded(), other), (wider, open_model("fast").files["network.onnx"]):
        with pytest.raises(ModelError, match="served but not trained"):
            export.import_weights(network, content)
