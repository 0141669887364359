"""Each baseline's loss, against loops that are written from its definition."""

from statistics import fmean

import pytest
import torch

from contrastlab.interface.encoders import FrameBatch, Frames
from contrastlab.interface.trainings import build_method
from tests.samples import encoder_spec

pytestmark = pytest.mark.usefixtures("float64")

EPISODES = [range(6), range(6, 13), range(13, 16)]
POSITIONS = [(row, column) for row in range(11) for column in range(8)]


def prepared(name, rows):
    """The method, its frames, and the terms of its loss on these rows."""
    frames = torch.randint(256, (16, 1, 210, 160), dtype=torch.uint8)
    data = Frames(frames, EPISODES[1:], EPISODES[:1], frames.device)
    method = build_method(encoder_spec(name), data)
    terms = method.loss(
        FrameBatch(data, torch.tensor(rows), method.context), torch.Generator().manual_seed(0)
    )
    return method, frames[:, None], pytest.approx([term.item() for term in terms.values()])


def cross_entropy(queries, keys):
    """Query i should pick key i."""
    return fmean(
        -((query @ keys[i]).exp() / sum((query @ key).exp() for key in keys)).log().item()
        for i, query in enumerate(queries)
    )


def test_global_tdim():
    method, frames, found = prepared("global_tdim", rows := [0, 7, 3])
    queries = [method.head(method.encoder(frames[t])[0]) for t in rows]
    assert [cross_entropy(queries, [method.encoder(frames[t + 1])[0] for t in rows])] == found


def test_static_dim():
    method, frames, found = prepared("static_dim", rows := [0, 7, 3])
    queries = [method.head(method.encoder(frames[t])[0]) for t in rows]
    maps = [method.encoder.local(frames[t])[0] for t in rows]
    losses = (cross_entropy(queries, [one[:, y, x] for one in maps]) for y, x in POSITIONS)
    assert [fmean(losses)] == found


def test_pixel_prediction():
    method, frames, found = prepared("pixel_prediction", rows := [0, 7])
    drawn = [method.decoder(method.predictor(method.encoder(frames[t]))) for t in rows]
    errors = (
        ((d - frames[t + 1] / 255) ** 2).sum().item() for d, t in zip(drawn, rows, strict=True)
    )
    assert [sum(errors) / (2 * 210 * 160)] == found


def test_jsd_stdim():
    method, frames, found = prepared("jsd_stdim", rows := [1, 7, 14])
    offsets = method.negative_offsets(torch.tensor(rows), torch.Generator().manual_seed(0))
    terms = [[], []]
    for t, offset in zip(rows, offsets, strict=True):
        now, before, other = (method.encoder.local(frames[n])[0] for n in (t, t - 1, t + offset))
        code = method.encoder(frames[t])[0]
        for y, x in POSITIONS:
            queries = method.global_head.weight @ code, method.local_head.weight @ now[:, y, x]
            for term, query in zip(terms, queries, strict=True):
                term.append(-(query @ before[:, y, x]).sigmoid().log().item())
                term.append(-(1 - (query @ other[:, y, x]).sigmoid()).log().item())
    assert list(map(fmean, terms)) == found


def test_jsd_negatives_are_any_frame_of_the_same_episode():
    method, _, _ = prepared("jsd_stdim", [1])
    for episode in EPISODES:
        rows = torch.full((200,), episode[1])
        assert set((rows + method.negative_offsets(rows, torch.Generator())).tolist()) == {*episode}


def test_cpc():
    method, frames, found = prepared("cpc", starts := [0, 6, 7])
    assert (method.window, list(method.offsets)) == (6, [1, 5])
    codes = [torch.cat([method.encoder(frames[s + t]) for t in range(6)]) for s in starts]
    losses = [
        fmean(
            cross_entropy(
                [predictor(method.gru(window[: t + 1])[0][-1]) for window in codes],
                [window[t + offset] for window in codes],
            )
            for t in range(6 - offset)
        )
        for offset, predictor in zip([1, 5], method.predictors, strict=True)
    ]
    assert [fmean(losses)] == found


def test_cpc_windows_have_100_frames_and_lie_within_one_episode():
    data = Frames(torch.zeros(0, 1, 210, 160), [range(70), range(70, 172)], [range(172, 400)], None)
    method = build_method(encoder_spec("cpc"), data)
    assert (method.window, method.offsets[:2], method.offsets[-1]) == (100, range(1, 9, 4), 97)
    assert method._pool(data.train).rows.tolist() == [70, 71, 72]
