import math

import pytest
import torch
from torch.nn.functional import cosine_similarity

from models.scan.config import SimCLRConfig
from models.scan.objectives import nearest_neighbours, scan_terms, simclr_loss
from models.scan.views import random_crops


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_simclrs_loss_is_chen_et_als():
    views = torch.randn(6, 4)

    def weight(one, other):
        return (cosine_similarity(views[one], views[other], dim=0) / 0.1).exp()

    terms = [-(weight(i, (i + 3) % 6) / sum(weight(i, k) for k in range(6) if k != i)).log() for i in range(6)]
    torch.testing.assert_close(simclr_loss(views, temperature=0.1), sum(terms) / 6)


def test_scan_rewards_neighbours_that_agree_and_clusters_that_are_used():
    spread = 50 * torch.eye(4)
    collapsed = 50 * torch.eye(4)[[0, 0, 0, 0]]
    assert [float(term) for term in scan_terms(spread, spread)] == pytest.approx([0, math.log(4)], abs=1e-5)
    assert [float(term) for term in scan_terms(collapsed, collapsed)] == pytest.approx([0, 0], abs=1e-5)
    assert float(scan_terms(spread, torch.zeros(4, 4))[0]) == pytest.approx(math.log(4))


def test_neighbours_are_the_nearest_others():
    features = torch.randn(600, 5)
    ranked = cosine_similarity(features[:, None], features, dim=2).argsort(1, descending=True)
    assert torch.equal(nearest_neighbours(features, 3), ranked[:, 1:4])
    assert nearest_neighbours(features[:3], 20).shape == (3, 2)


def test_a_crop_lies_within_the_image_and_has_the_area_asked_for():
    ramp = (torch.arange(100) + 0.5).expand(100, 100) / 100
    crops = random_crops(torch.stack([ramp, ramp.T]).expand(500, -1, -1, -1), least_area=0.2, flip=True)
    width, height = (
        2 * step for step in (crops[:, 0, 0, 75] - crops[:, 0, 0, 25], crops[:, 1, 75, 0] - crops[:, 1, 25, 0])
    )
    area = width.abs() * height
    assert 0.199 < area.min() < 0.22 < 0.95 < area.max() < 1.001
    assert 0.4 < (width < 0).float().mean() < 0.6


def test_simclrs_rate_falls_along_a_cosine():
    rates = [SimCLRConfig.training.rate_in(epoch) for epoch in (1, 51, 101, 150)]
    assert rates == pytest.approx([0.4, 0.2002, 0.0004, 0.0004])
