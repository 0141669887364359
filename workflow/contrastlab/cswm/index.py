"""How training names a state: by episode and time step."""

from typing import NamedTuple, Self

from torch import Tensor


class Shape(NamedTuple):
    """So many episodes, each of `steps` actions and steps + 1 observations."""

    episodes: int
    steps: int


class Index(NamedTuple):
    """A batch of states. Both are (batch,)."""

    episode: Tensor
    step: Tensor

    @classmethod
    def of_rows(cls, rows: Tensor, per_episode: int) -> Self:
        """From running numbers, with `per_episode` of them in each episode."""
        return cls(rows // per_episode, rows % per_episode)

    def following(self) -> Self:
        return self._replace(step=self.step + 1)
