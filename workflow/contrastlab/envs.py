"""Registers the grid worlds: `gymnasium.make("contrastlab.envs:ShapesImmovable-v0")`."""

import gymnasium

for _world in ("shapes", "cubes"):
    for _variant in ("", "Immovable"):
        gymnasium.register(
            f"{_world.title()}{_variant}-v0",
            "contrastlab.data.grid_worlds:GridWorld",
            max_episode_steps=100,
            kwargs={"world": _world, "immovable": bool(_variant)},
        )
