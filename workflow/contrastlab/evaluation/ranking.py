"""Scores a model on episodes: Hits@1 and MRR by protocol, scope (global or local) and horizon."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from contrastlab.config.custom import CustomFunction
from contrastlab.config.sections import HORIZONS
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_parts
from contrastlab.errors import ContrastlabError, Diverged
from contrastlab.evaluation import protocols
from contrastlab.evaluation.encoding import SupportsPredict, encode_episodes, roll_out, tied_pairs
from contrastlab.evaluation.protocols import Floats, Ranked
from contrastlab.jobs.specs import RankingSpec
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.progress import log
from contrastlab.storage.scores import DIVERGED, Score, write_scores
from contrastlab.training.plugins import classes_of

# The frames of 10,000 episodes would need 0.8 GB at once, and so would each array of distances.
EPISODES_AT_ONCE = 1000
QUERIES_AT_ONCE = 200


def score_model(
    model: SupportsPredict,
    parts: Iterable[Episodes],
    horizons: Sequence[int],
    pool: int,
    forgive: bool,
) -> list[Score]:
    """Scores a model, loading one chunk at a time. With `forgive`, duplicate states are hits."""
    codes, actions, states = list[torch.Tensor](), [], []
    for episodes in parts:
        _check_compatible(model, episodes, max(horizons))
        if codes and codes[0].shape[1] != episodes.steps + 1:
            raise ContrastlabError("all episodes must have the same length")
        codes.append(encode_episodes(model, episodes))
        actions.append(episodes.observation_actions()[:, : max(horizons)])
        if (known := episodes.observation_states()) is not None:
            states.append(known)
        elif forgive:
            raise ContrastlabError(
                "cannot count duplicate states as hits: the episodes have no ground-truth states"
            )
    encoded = torch.cat(codes)
    predictions = roll_out(model, encoded[:, 0], torch.from_numpy(np.concatenate(actions)))
    true, predicted = _flat(encoded), _flat(predictions)
    all_states = np.concatenate(states) if states else None
    return score_codes(true, predicted, all_states, horizons, pool, forgive)


def score_codes(
    codes: Floats,
    predictions: Floats,
    states: NDArray[Any] | None,
    horizons: Sequence[int],
    pool: int,
    forgive: bool,
) -> list[Score]:
    """All arrays are (episodes, steps + 1, size). Pools are consecutive groups of episodes.

    Episodes after the last whole pool are left out, since a smaller pool would be easier.
    """
    if not 2 <= pool <= len(codes):
        raise ContrastlabError(f"cannot rank {len(codes)} episodes in pools of {pool}")
    state_ids = _state_ids(states)
    metrics = _metrics(codes, predictions, state_ids, horizons, pool, forgive)
    unchanged = np.broadcast_to(codes[:, :1], codes.shape)
    identity_baseline = _metrics(codes, unchanged, state_ids, horizons, pool, forgive)
    tied = tied_pairs(codes.reshape(-1, codes.shape[2]))
    return [Score(*key, metrics[key], identity_baseline[key], tied) for key in metrics]


def validation_scores(
    model: SupportsPredict, episodes: Episodes, forgive: bool
) -> dict[str, float]:
    """Returns Hits@1 by the authors' protocol, with all of the episodes as one pool."""
    codes = encode_episodes(model, episodes)
    horizons = [steps for steps in HORIZONS if steps <= episodes.steps]
    actions = torch.from_numpy(episodes.observation_actions()[:, : max(horizons)])
    true, predicted = map(_flat, (codes, roll_out(model, codes[:, 0], actions)))
    ids = _state_ids(episodes.observation_states())
    metrics = _metrics(true, predicted, ids, horizons, len(episodes), forgive)
    return {
        f"hits1_{scope}_{steps}": value
        for (protocol, scope, steps, metric), value in metrics.items()
        if (protocol, metric) == ("authors", "hits1")
    }


def _flat(codes: torch.Tensor) -> Floats:
    return codes.flatten(2).cpu().double().numpy()


def _state_ids(states: NDArray[Any] | None) -> NDArray[np.intp] | None:
    """Numbers the distinct true states: (episodes, steps + 1)."""
    if states is None:
        return None
    _, places = np.unique(states.reshape(-1, states.shape[2]), axis=0, return_inverse=True)
    return places.reshape(states.shape[:2])


def _metrics(
    codes: Floats,
    predictions: Floats,
    state_ids: NDArray[np.intp] | None,
    horizons: Sequence[int],
    pool: int,
    forgive: bool,
) -> dict[tuple[str, str, int, str], float]:
    # Nothing is closer than a NaN, so it would count as a hit.
    if not (np.isfinite(codes).all() and np.isfinite(predictions).all()):
        raise Diverged("the model gives codes that are not finite")
    results: dict[tuple[str, str, int], list[Ranked]] = {}
    for steps in horizons:
        for first in range(0, len(codes) - pool + 1, pool):
            part = slice(first, first + pool)
            ids = None if state_ids is None else state_ids[part]
            for protocol, scope, ranked in _rank_pool(
                codes[part], predictions[part, steps], ids, steps, forgive
            ):
                results.setdefault((protocol, scope, steps), []).append(ranked)
    metrics = {}
    for key, pools in results.items():
        for metric, parts in zip(("hits1", "mrr"), zip(*pools, strict=True), strict=True):
            metrics[*key, metric] = 100 * float(np.concatenate(parts).mean())
    return metrics


def _rank_pool(
    codes: Floats, predicted: Floats, ids: NDArray[np.intp] | None, steps: int, forgive: bool
) -> Iterator[tuple[str, str, Ranked]]:
    targets = codes[:, steps]
    for first in range(0, len(codes), QUERIES_AT_ONCE):
        query_rows = np.arange(first, min(first + QUERIES_AT_ONCE, len(codes)))
        step = np.full(len(query_rows), steps)
        within = np.square(codes[query_rows] - predicted[query_rows, None]).sum(2)
        same_across = None if ids is None else ids[query_rows, steps, None] == ids[:, steps]
        same_within = None if ids is None else ids[query_rows, steps, None] == ids[query_rows]
        forgiven = (same_across, same_within) if forgive else (None, None)

        # The authors' query is the true code, and their candidates are the predictions.
        target_to_predictions = _distances(targets[query_rows], predicted)
        prediction_to_targets = _distances(predicted[query_rows], targets)
        yield (
            "authors",
            "global",
            protocols.authors_global(target_to_predictions, query_rows, forgiven[0]),
        )
        yield "authors", "local", protocols.authors_local(within, step, forgiven[1])
        yield (
            "described",
            "global",
            protocols.described(prediction_to_targets, query_rows, same_across),
        )
        yield "described", "local", protocols.described(within, step, same_within)


def _distances(queries: Floats, candidates: Floats) -> Floats:
    """Returns squared distances. Avoids matmul, so that equal candidates tie exactly."""
    distances = np.zeros((len(queries), len(candidates)))
    for query, candidate in zip(queries.T, candidates.T.copy(), strict=True):
        distances += np.square(query[:, None] - candidate)
    return distances


def _check_compatible(model: SupportsPredict, episodes: Episodes, steps: int) -> None:
    known = getattr(model, "action_count", episodes.action_count)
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
) -> None:
    """Job: ranks one model's predictions. `custom` is the user's code that it was trained with."""
    try:
        with classes_of(custom):
            trained, parts = load_model(model).to(device), read_parts(episodes, EPISODES_AT_ONCE)
        scores = score_model(trained, parts, spec.horizons, spec.pool, spec.forgive_duplicates)
    except Diverged:
        if not for_tuning:
            raise
        scores = [DIVERGED]
    write_scores(out, scores)
    log.info("scored in pools of %d episodes", spec.pool)
