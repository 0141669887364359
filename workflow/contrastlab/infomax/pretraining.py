"""Trains an encoder without labels."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor

from contrastlab.infomax.encoder import Encoder
from contrastlab.infomax.loss import InfoMax
from contrastlab.infomax.pool import Pool
from contrastlab.infomax.views import REACH, Builder, build_views
from contrastlab.settings.bvsdim.jobs import EncoderJob
from contrastlab.settings.bvsdim.methods import Recipe
from contrastlab.training.learner import Learner
from contrastlab.training.loop import Fit, seeded, train
from contrastlab.training.own import load_function
from contrastlab.training.placement import placed

EPSILON = 1e-5


def anchor_pool(recipe: Recipe, episodes: Sequence[Sequence[int]]) -> Pool:
    """Only a method that looks at neighbouring frames is told where the episodes are."""
    if recipe.views in REACH:
        return Pool.of_episodes(episodes, *REACH[recipe.views])
    return Pool.of_bag([row for frames in episodes for row in frames])


def pretrain(
    job: EncoderJob,
    frames: Tensor,
    training: Pool,
    validation: Pool,
    seed: int,
    device: torch.device,
    builder: Builder | None = None,
) -> tuple[Encoder, Fit]:
    """The encoder of the epoch with the lowest validation loss.

    `builder` is for a job whose own view builder is in no file.
    """
    builder = load_function(job.recipe.own) if job.recipe.own else builder
    schedule, frames = job.training, placed(frames, device)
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
