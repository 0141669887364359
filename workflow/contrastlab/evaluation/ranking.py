"""Scores a model on episodes: Hits@1 and MRR by protocol, scope (global or local) and horizon."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from contrastlab.config.custom import CustomFunction
from contrastlab.config.sections import HORIZONS
from contrastlab.data.copies import without_copies
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_parts
from contrastlab.errors import ContrastlabError, Diverged
from contrastlab.evaluation import protocols
from contrastlab.evaluation.encoding import (
    SAME_CODE_DISTANCE,
    SupportsPredict,
    encode_episodes,
    roll_out,
    tied_pairs,
)
from contrastlab.evaluation.protocols import Floats
from contrastlab.interface.model_files import load_world_model
from contrastlab.jobs.specs import RankingSpec
from contrastlab.progress import log
from contrastlab.storage.scores import COLLAPSED_FROM, DIVERGED, Score, write_scores

# The frames of 10,000 episodes would need 0.8 GB at once, and so would each array of distances.
EPISODES_AT_ONCE = 1000
QUERIES_AT_ONCE = 200
CONSTANT_BELOW = 1e-4  # the spread of predictions over episodes, as a share of that of the codes


def score_model(
    model: SupportsPredict,
    parts: Iterable[Episodes],
    horizons: Sequence[int],
    pool: int,
    forgive: bool,
) -> list[Score]:
    """Scores a model, loading one chunk at a time. With `forgive`, duplicate states are hits."""
    codes, actions, states, looks = list[torch.Tensor](), [], [], []
    for episodes in parts:
        _check_compatible(model, episodes, max(horizons))
        if codes and codes[0].shape[1] != episodes.steps + 1:
            raise ContrastlabError("all episodes must have the same length")
        codes.append(encode_episodes(model, episodes))
        actions.append(episodes.observation_actions()[:, : max(horizons)])
        digests = np.array([hash(frame.tobytes()) for frame in episodes.frames])
        looks.append(digests[np.sort(episodes.observation_frames())])
        if (known := episodes.observation_states()) is not None:
            states.append(known)
        elif forgive:
            raise ContrastlabError(
                "cannot count duplicate states as hits: the episodes have no ground-truth states"
            )
    encoded = torch.cat(codes)
    predictions = roll_out(model, encoded[:, 0], torch.from_numpy(np.concatenate(actions)))
    true, predicted = (one.flatten(2).cpu().double().numpy() for one in (encoded, predictions))
    all_states = np.concatenate(states) if states else None
    return score_codes(true, predicted, all_states, horizons, pool, forgive, np.concatenate(looks))


def score_codes(
    codes: Floats,
    predictions: Floats,
    states: NDArray[Any] | None,
    horizons: Sequence[int],
    pool: int,
    forgive: bool,
    observations: NDArray[Any] | None = None,
) -> list[Score]:
    """All arrays are (episodes, steps + 1, size). `observations` number each frame, oldest first.

    Pools are consecutive groups of episodes. Episodes after the last whole pool are left out,
    since a smaller pool would be easier.
    """
    if not 2 <= pool <= len(codes):
        raise ContrastlabError(f"cannot rank {len(codes)} episodes in pools of {pool}")
    # Nothing is closer than a NaN, so it would count as a hit.
    if not (np.isfinite(codes).all() and np.isfinite(predictions).all()):
        raise Diverged("the model gives codes that are not finite")
    distinct = np.arange(codes[..., 0].size).reshape(codes.shape[:2])
    ids = distinct if states is None else _numbered(states)
    looks = ids if observations is None else _numbered(observations)
    # A user's states may be a mere label, which many frames share.
    if not forgive and observations is not None:
        ids = _numbered(np.stack([ids, observations[..., -1]], 2))
    tied = _tied(codes, predictions[:, list(horizons)], predictions[:, 1], looks)

    found = defaultdict[tuple[str, str, int], list[Floats]](list)
    for steps, first in product(horizons, range(0, len(codes) - pool + 1, pool)):
        arrays = (one[first : first + pool] for one in (codes, predictions, ids, looks))
        for protocol, scope, ranked in _rank_pool(steps, forgive, *arrays):
            found[protocol, scope, steps].append(ranked)
    scores = []
    for key, pools in found.items():
        means = 100 * np.concatenate(pools, 2).mean(2).T
        for metric, (value, no_change, chance) in zip(
            ("hits1", "mrr"), means.tolist(), strict=True
        ):
            if tied >= COLLAPSED_FROM:  # one guess can still suit a step, or a common state
                value, no_change = min(value, chance), min(no_change, chance)
            scores.append(Score(*key, metric, value, no_change, tied, chance))
    return scores


def validation_scores(
    model: SupportsPredict, episodes: Episodes, forgive: bool
) -> dict[str, float]:
    """Returns Hits@1 by the authors' protocol, with all of the episodes as one pool."""
    horizons = [steps for steps in HORIZONS if steps <= episodes.steps]
    return {
        f"hits1_{score.scope}_{score.steps}": score.value
        for score in score_model(model, [episodes], horizons, len(episodes), forgive)
        if (score.protocol, score.metric) == ("authors", "hits1")
    }


def _numbered(values: NDArray[Any]) -> NDArray[np.intp]:
    """Gives equal vectors of (episodes, steps + 1, size) the same number."""
    _, places = np.unique(values.reshape(-1, values.shape[2]), axis=0, return_inverse=True)
    return places.reshape(values.shape[:2])


def _tied(codes: Floats, predictions: Floats, first: Floats, looks: NDArray[np.intp]) -> float:
    """Returns the percentage of pairs that share a code, or 100 if all episodes share predictions.

    `first` are the predictions after one step.
    """
    spread, true_spread = (np.ptp(one, axis=0).max() for one in (predictions, codes))
    if spread < CONSTANT_BELOW * true_spread or (predictions == predictions[0, 0]).all():
        return 100
    # Codes of a tiny scale are sound if the predictions are as fine.
    error = float(np.median(np.linalg.norm(first - codes[:, 1], axis=1)))
    flat = codes.reshape(-1, codes.shape[2])
    return tied_pairs(flat, min(SAME_CODE_DISTANCE, error), looks.ravel())


def _rank_pool(
    steps: int, forgive: bool, *arrays: NDArray[Any]
) -> Iterator[tuple[str, str, Floats]]:
    """Yields the Ranked of the model, of no change and of chance, as (3, 2, queries)."""
    codes, predictions, ids, looks = arrays
    targets, guesses = codes[:, steps], (predictions[:, steps], codes[:, 0])
    for first in range(0, len(codes), QUERIES_AT_ONCE):
        rows = np.arange(first, min(first + QUERIES_AT_ONCE, len(codes)))
        within = [np.square(codes[rows] - guess[rows, None]).sum(2) for guess in guesses]
        # The authors' query is the true code, and their candidates are the predictions.
        to_guesses = [_distances(targets[rows], guess) for guess in guesses]
        to_targets = [_distances(guess[rows], targets) for guess in guesses]
        across = rows, [one[rows, steps, None] == one[:, steps] for one in (ids, looks)]
        own = 0 * rows + steps, [one[rows, steps, None] == one[rows] for one in (ids, looks)]
        for protocol, scope, rank, distances, (target, (same, alike)) in [
            ("authors", "global", protocols.authors_global, to_guesses, across),
            ("authors", "local", protocols.authors_local, within, own),
            ("described", "global", protocols.described, to_targets, across),
            ("described", "local", protocols.described, within, own),
        ]:
            same = same & (forgive or protocol == "described")
            ranked = [rank(one, target, same, alike) for one in distances]
            yield protocol, scope, np.array([*ranked, protocols.chance(protocol, target, same)])


def _distances(queries: Floats, candidates: Floats) -> Floats:
    """Returns squared distances. Avoids matmul, so that equal candidates tie exactly."""
    distances = np.zeros((len(queries), len(candidates)))
    for query, candidate in zip(queries.T, candidates.T.copy(), strict=True):
        distances += np.square(query[:, None] - candidate)
    return distances


def _check_compatible(model: SupportsPredict, episodes: Episodes, steps: int) -> None:
    known = getattr(model, "action_count", episodes.action_count)
    if (doubt := getattr(model, "doubt", None)) and episodes.action_count not in doubt.fitting:
        raise ContrastlabError(
            f"the episodes have {episodes.action_count} actions, and {doubt.text}"
        )
    if episodes.action_count > known:
        raise ContrastlabError(
            f"the model knows {known} actions, and the episodes have {episodes.action_count}"
        )
    if episodes.steps < steps:
        raise ContrastlabError(f"cannot predict {steps} steps in episodes of {episodes.steps}")


def write_ranking(
    spec: RankingSpec,
    model: Path,
    episodes: Path,
    device: torch.device,
    out: Path,
    custom: CustomFunction | None = None,
    for_tuning: bool = False,
    train: Path | None = None,
) -> None:
    """Job: ranks one model's predictions. `custom` is the user's code that it was trained with."""
    parts = read_parts(episodes, EPISODES_AT_ONCE)
    if train:
        ranked = max(*spec.horizons, *HORIZONS)
        parts = without_copies(parts, read_parts(train, EPISODES_AT_ONCE), spec.pool, ranked)
    try:
        trained = load_world_model(model, custom).to(device)
        scores = score_model(trained, parts, spec.horizons, spec.pool, spec.forgive_duplicates)
    except Diverged:
        if not for_tuning:
            raise
        scores = [DIVERGED]
    write_scores(out, scores)
    if scores[0].tied >= COLLAPSED_FROM:
        log.warning("the model has collapsed: it gives most states one code, or one prediction")
    log.info("scored in pools of %d episodes", spec.pool)
