import pytest
import torch

from contrastlab.interface.encoders import FrameBatch, Frames
from contrastlab.interface.trainings import build_method
from contrastlab.methods import infomax as augment
from contrastlab.methods.infomax import other_rows
from tests.samples import encoder_spec


def generator():
    return torch.Generator().manual_seed(0)


def views_of(method, frames, rows=None):
    rows = torch.arange(len(frames)) if rows is None else torch.tensor(rows)
    spec, data = encoder_spec(method), Frames(frames, [], [], frames.device)
    method = build_method(spec, data)
    return method.make_views(FrameBatch(data, rows, method.context), generator())


def unlike(count=64, size=40):
    """No two frames agree at any pixel, and each is the darker as often as the brighter."""
    return (4 * torch.rand(count, 1, size, size).argsort(0)).to(torch.uint8)


@pytest.mark.parametrize("stem", ["bvsdim_gl", "bvsdim_noise_gl_ll"])
@pytest.mark.parametrize("ratio", [0.5, 0.65, 0.8, 1])
def test_view_keeps_the_anchors_pixel_at_the_ratio(stem, ratio):
    anchors, views = views_of(f"{stem}_{ratio}", unlike())
    kept = (views == anchors).float().mean((1, 2, 3, 4))
    assert kept.tolist() == pytest.approx([ratio, ratio], abs=0.01)
    assert (views[0] <= anchors).all()
    assert (views[1] >= anchors).all()


def test_each_anchor_has_a_mask_of_its_own_that_its_views_share():
    frames = torch.zeros(3, 1, 100, 100, dtype=torch.uint8)
    frames[0], frames[1, 0, :50], frames[2, 0, :50] = 100, 200, 200
    _, views = views_of("bvsdim_gl_0.80", frames)
    assert (views[1, 0, 0, :50] == 100).float().mean() == pytest.approx(0.6, abs=0.03)

    # With noise, a pixel is unchanged in both views by the mask (0.6) or by chance (0.4 / 4).
    anchors, views = views_of("bvsdim_noise_gl_0.80", torch.full_like(frames, 128))
    both = (views == anchors).all(0)
    assert both.float().mean() == pytest.approx(0.7, abs=0.02)
    assert (both[0] & both[1]).float().mean() == pytest.approx(0.49, abs=0.03)


def test_pixels_on_which_the_frames_agree_never_change():
    frames = unlike()
    frames[..., :20] = 77
    _, views = views_of("bvsdim_gl_0.50", frames)
    assert (views[..., :20] == 77).all()


def test_methods_of_consecutive_frames_use_the_neighbours():
    frames = unlike(5)
    anchors, views = views_of("stdim_c", frames, [3, 1])
    assert torch.equal(anchors, frames[[3, 1]])
    assert torch.equal(views, frames[None, [2, 0]])
    _, views = views_of("bvsdim_consecutive", frames, [3])
    assert torch.equal(views[0, 0], frames[2:4].amin(0))
    assert torch.equal(views[1, 0], frames[3:5].amax(0))


def test_random_pair_is_another_member_of_the_batch():
    frames = torch.arange(20, dtype=torch.uint8).view(-1, 1, 1, 1)
    anchors, views = views_of("stdim_r", frames, range(0, 20, 2))
    assert (views != anchors).all()
    assert (views % 2 == 0).all()


def test_others_are_distinct_and_uniform():
    rng = generator()
    drawn = torch.stack([other_rows(4, 2, rng) for _ in range(3000)])
    assert (drawn[:, 0] != drawn[:, 1]).all()
    for member in range(4):
        shares = drawn[:, 1, member].bincount(minlength=4) / 3000
        assert shares.tolist() == pytest.approx([(n != member) / 3 for n in range(4)], abs=0.03)


def ramps(count):
    """Each pixel holds its column in the first channel, and its row in the second."""
    grid = torch.meshgrid(torch.arange(160.0), torch.arange(210.0), indexing="xy")
    return torch.stack(grid).expand(count, -1, -1, -1)


def test_crop_takes_the_stated_areas_and_aspects():
    cropped = augment.crop(ramps(300), generator())
    width, height = ((cropped.amax((2, 3)) - cropped.amin((2, 3))) / torch.tensor([159, 209])).T
    area, aspect = width * height, width / height
    assert (area.min(), area.max()) == pytest.approx((0.3, 1), abs=0.05)
    assert (aspect.min(), aspect.max()) == pytest.approx((0.7, 1.4), abs=0.03)
    assert (cropped[:, 0].diff()[..., 1:-1] > 0).all(), "no crop runs over the edge"


def test_jitter_changes_four_frames_in_five_by_up_to_two_fifths():
    frames = torch.tensor([80.0, 120.0]).expand(2000, 1, 1, 2)
    jittered = augment.jitter(frames, generator()).flatten(1)
    brightness = jittered.mean(1) / 100
    contrast = jittered.diff()[:, 0] / 40 / brightness
    assert (brightness != 1).float().mean() == pytest.approx(0.8, abs=0.03)
    for factor in (brightness, contrast):
        assert (factor.min(), factor.max()) == pytest.approx((0.6, 1.4), abs=0.01)


def test_amdim_flips_an_anchor_with_its_views():
    anchors, views = views_of("amdim", ramps(100)[:, :1].to(torch.uint8))
    flipped = [(f[..., 0, 0, 0] > f[..., 0, 0, -1]) for f in (anchors, views)]
    assert (flipped[0] == flipped[1]).all()
    assert 30 < flipped[0].sum() < 70
    assert not torch.equal(views[0], views[1])
