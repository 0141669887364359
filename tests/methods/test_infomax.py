import pytest
import torch
from torch.nn.functional import cross_entropy

from contrastlab.errors import ContrastlabError
from contrastlab.interface.encoders import Frames
from contrastlab.interface.model_files import ENCODER, load_model, save_model
from contrastlab.interface.trainings import build_method
from contrastlab.storage.weights import save_weights
from tests.samples import encoder_spec, screen_encoder


def frames(*shape):
    return torch.randint(256, (*shape, 1, 210, 160), dtype=torch.uint8)


def infomax(local_local):
    spec = encoder_spec("bvsdim_gl_ll_0.80" if local_local else "bvsdim_gl_0.70")
    return build_method(spec.model_copy(update={"channels": 2}), Frames(frames(0), [], [], None))


def plain_loop(model, anchors, views):
    """A view at a time and a position at a time, as the benchmark computes it."""
    features, maps, targets = model.encoder(anchors), model.encoder.local(anchors), torch.arange(5)
    terms = {"global_local": 0, "local_local": 0} if model.local_head else {"global_local": 0}
    for view in views:
        keys = model.encoder.local(view)
        for row in range(11):
            for column in range(8):
                queries = {"global_local": model.global_head(features)}
                if model.local_head:
                    queries["local_local"] = model.local_head(maps[:, :, row, column])
                for name, query in queries.items():
                    scores = query @ keys[:, :, row, column].T
                    terms[name] += cross_entropy(scores, targets) / 88 / len(views)
    return terms


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(("views", "local_local"), [(1, True), (2, True), (2, False)])
def test_batched_loss_equals_a_loop_over_positions(views, local_local):
    model, batch = infomax(local_local), (frames(5), frames(views, 5))
    batched, plain = model.terms(*batch), plain_loop(model, *batch)
    torch.testing.assert_close(batched, plain, rtol=1e-10, atol=0)
    ours, theirs = (
        torch.autograd.grad(sum(terms.values()), list(model.parameters()))
        for terms in (batched, plain)
    )
    assert all(gradient.abs().max() > 1e-6 for gradient in theirs)
    torch.testing.assert_close(ours, theirs, rtol=1e-8, atol=1e-12)


def test_step_stays_on_the_models_device():
    model = infomax(local_local=True).to("meta")
    sum(model.terms(frames(4).to("meta"), frames(2, 4).to("meta")).values()).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_encoder_is_the_benchmarks():
    encoder, batch = screen_encoder(32), frames(2)
    assert sum(parameter.numel() for parameter in encoder.parameters()) == 1_124_896
    assert (encoder.local(batch).shape, encoder(batch).shape) == ((2, 128, 11, 8), (2, 256))
    torch.testing.assert_close(encoder.local(batch), encoder.lower(batch / 255))
    for name, parameter in encoder.named_parameters():
        if name.endswith("bias"):
            assert not parameter.any()
        else:
            rows = parameter.detach().flatten(1)
            torch.testing.assert_close(rows @ rows.T, 2 * torch.eye(len(rows)), atol=1e-4, rtol=0)


def test_encoder_comes_back_from_its_file(tmp_path):
    encoder, batch = screen_encoder(3), frames(2)
    save_model(tmp_path / "encoder.pt", encoder)
    assert torch.equal(load_model(tmp_path / "encoder.pt").encode(batch), encoder(batch))
    save_weights(tmp_path / "other.pt", ENCODER, torch.nn.Linear(1, 1))
    with pytest.raises(ContrastlabError, match=r"other\.pt does not fit"):
        load_model(tmp_path / "other.pt")
