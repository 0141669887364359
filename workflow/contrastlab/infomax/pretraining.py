"""Trains an encoder without labels."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor

from contrastlab.config.methods import Recipe
from contrastlab.infomax.loss import InfoMax
from contrastlab.methods.infomax.encoder import Encoder
from contrastlab.methods.infomax.views import REACH, Builder, build_views
from contrastlab.settings.bvsdim.jobs import EncoderSpec
from contrastlab.training.batches import FramePool
from contrastlab.training.device import place_data
from contrastlab.training.loop import History, seeded, train
from contrastlab.training.plugins import load_function
from contrastlab.training.state import Learner

EPSILON = 1e-5


def anchor_pool(recipe: Recipe, episodes: Sequence[Sequence[int]]) -> FramePool:
    """Only a method that looks at neighbouring frames is told where the episodes are."""
    if recipe.views in REACH:
        return FramePool.by_episode(episodes, *REACH[recipe.views])
    return FramePool.uniform([row for frames in episodes for row in frames])


def pretrain(
    job: EncoderSpec,
    frames: Tensor,
    training: FramePool,
    validation: FramePool,
    seed: int,
    device: torch.device,
    builder: Builder | None = None,
) -> tuple[Encoder, History]:
    """The encoder of the epoch with the lowest validation loss.

    `builder` is for a job whose own view builder is in no file.
    """
    builder = load_function(job.recipe.own) if job.recipe.own else builder
    schedule, frames = job.training, place_data(frames, device)
    with seeded(seed, frames.device) as rng:
        model = InfoMax(Encoder(job.channels, job.arithmetic), job.recipe.local_local).to(device)
        training_seed, validation_seed = torch.randint(2**32, (2,)).tolist()
    view_rng = Generator(device).manual_seed(training_seed)
    held_out = validation.batches(schedule.batch_size, rng)

    def terms(rows: Tensor, rng: Generator = view_rng) -> dict[str, Tensor]:
        return model.forward(*build_views(job.recipe, frames, rows, rng, builder))

    def validate() -> list[float]:
        # Every epoch meets the same batches and views, so that luck does not choose among them.
        same = Generator(device).manual_seed(validation_seed)
        losses = [torch.stack(list(terms(rows, same).values())).sum() for rows in held_out]
        return [torch.stack(losses).mean().item()]

    learner = Learner(model, schedule.learning_rate, EPSILON, patience=schedule.patience)
    epochs = training.epochs(schedule, rng)._replace(rngs=[rng, view_rng])
    return model.encoder, train([learner], terms, epochs, validate)
