import matplotlib.image
import numpy as np
import pytest
import torch

import exactvat as xv
from exactvat import neural, zoo
from exactvat.neural.crosschecking.geometry import Probe
from tests.neural.networks import TIGER, Filter


@pytest.mark.parametrize("model", [TIGER, zoo.even(), zoo.mess3()], ids=repr)
def test_the_probes_picture_shows_its_points(model):
    neural.crosscheck(Filter(model), model, depth=2).geometry.plot("probe.png")
    pixels = matplotlib.image.imread("probe.png")[..., :3]
    rows, columns = np.nonzero(np.ptp(pixels, axis=2) > 0.3)
    assert np.ptp(rows) > len(pixels) / 3 and np.ptp(columns) > pixels.shape[1] / 2


def test_a_wild_estimate_does_not_squeeze_the_picture():
    exact = torch.tensor([[1.0, 0], [0, 1], [0, 1]])
    points = {"exact": exact, "trained": exact * torch.tensor([[1], [1], [100]])}
    Probe(0.0, None, 3, points).plot("probe.png")
    pixels = matplotlib.image.imread("probe.png")[..., :3]
    _, columns = np.nonzero(np.ptp(pixels[:, : pixels.shape[1] // 2], axis=2) > 0.3)
    assert np.ptp(columns) > pixels.shape[1] / 4


def test_extraction_recovers_a_machine_and_shows_a_wrong_one():
    assert neural.crosscheck(Filter(zoo.rrxor()), zoo.rrxor()).extraction.equivalence
    found = neural.crosscheck(Filter(zoo.golden_mean("2/5")), zoo.golden_mean()).extraction
    assert xv.equivalent(found.model, zoo.golden_mean("2/5")) and not found.equivalence
    assert found.distance.upper == xv.distance(zoo.golden_mean("2/5"), zoo.golden_mean(), 5).upper


def test_the_probe_can_fail():
    network = Filter(zoo.mess3())
    network.latent = lambda belief: torch.rand(len(belief), 8)
    assert neural.crosscheck(network, zoo.mess3()).geometry.r_squared < 0.01
