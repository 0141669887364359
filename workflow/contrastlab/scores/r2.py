"""How much of a continuous true state a linear map reads from the codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import contrastlab as cl

MOST_STATES = 20_000  # of the training split
PENALTIES = np.logspace(-3, 5, 9)


def r2(model: Any, test: cl.Episodes, train: cl.Episodes) -> dict[str, float]:
    """Returns the R² of a ridge regression: a mean over the variables that vary in both splits."""
    (codes, states), (test_codes, test_states) = (_pairs(model, one) for one in (train, test))
    if not (varies := (np.ptp(states, 0) > 0) & (np.ptp(test_states, 0) > 0)).any():
        raise cl.ContrastlabError("no variable of the true state varies, so there is no R²")
    rows = np.random.default_rng(0).permutation(len(codes))[:MOST_STATES]
    regression = make_pipeline(StandardScaler(), RidgeCV(PENALTIES, alpha_per_target=True))
    regression.fit(codes[rows], states[rows][:, varies])
    return {"r2": r2_score(test_states[:, varies], regression.predict(test_codes)), "r2_chance": 0}


def _pairs(model: Any, episodes: cl.Episodes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns the code and the true state of each observation."""
    states = cl.labels(episodes).query(f"frame >= {episodes.stack - 1}").to_numpy(float)
    return cl.encode(model, episodes).reshape(len(states), -1).astype(float), states
