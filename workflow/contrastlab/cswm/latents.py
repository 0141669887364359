"""What a model makes of a sample of states (Figures 2 and 7)."""

from typing import Any

import torch
from numpy.typing import NDArray

from contrastlab.cswm.encoding import encode_episodes
from contrastlab.data.episodes import Episodes
from contrastlab.methods.cswm.networks import WorldModel


@torch.no_grad()
def latents(model: WorldModel, episodes: Episodes) -> dict[str, NDArray[Any]]:
    """For each state that has an action: its `codes`, their `predicted` next values and `states`.

    Also the first state's `frame`, and the extractor's `maps` of it. For the grid worlds.
    """
    codes = encode_episodes(model, episodes)[:, :-1].flatten(0, 1)
    actions = torch.from_numpy(episodes.observation_actions()).flatten()
    states = episodes.observation_states()
    assert states is not None
    return {
        "codes": codes.numpy(),
        "predicted": model.transition(codes, actions).numpy(),
        "states": states[:, :-1].reshape(len(codes), -1),
        "frame": episodes.frames[0],
        "maps": model.extractor(torch.from_numpy(episodes.frames[:1]) / 255)[0].numpy(),
    }
