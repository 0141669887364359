"""The InfoMax methods: one loss (Mengistu et al., equation 6), and each method's views.

Equations 7 and 8 as printed take raw frames as negatives, and diverge: any mixed image can be
scored above any raw one. Here the negatives are the other anchors' views.
"""

from abc import abstractmethod

import torch
from torch import Generator, Tensor, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax import views
from contrastlab.methods.infomax.network import FEATURES
from contrastlab.methods.infomax.views import ViewBuilder, Views
from contrastlab.training.loop import LossTerms
from contrastlab.training.plugins import load_function


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """Returns the mean cross-entropy of finding key i for query i. Both are (..., batch, size)."""
    scores = queries @ keys.mT
    return -torch.log_softmax(scores, -1).diagonal(dim1=-2, dim2=-1).mean()


class InfoMax(EncoderMethod):
    """InfoNCE between an anchor's features and the local features of its views."""

    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        size = self.encoder.local_size
        self.global_head = nn.Linear(FEATURES, size)
        self.local_head = nn.Linear(size, size) if spec.recipe.local_local else None

    @abstractmethod
    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        """Returns the anchors (batch, 1, 210, 160), and their views (views, batch, 1, 210, 160)."""

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        return self.terms(*self.make_views(batch, rng))

    def terms(self, anchors: Tensor, positive_views: Tensor) -> LossTerms:
        """Returns the global-local (GL) term and, if there is a local head, the local-local one."""
        # One forward pass, so that the fast path computes patches shared with anchors only once.
        both = self.encoder.local(torch.cat([anchors, *positive_views]))
        maps, keys = both.split([len(anchors), len(both) - len(anchors)])
        # (views, positions, batch, local size)
        keys = by_position(keys).unflatten(1, positive_views.shape[:2]).transpose(0, 1)
        terms = {"global_local": info_nce(self.global_head(self.encoder.upper(maps)), keys)}
        if self.local_head:
            terms["local_local"] = info_nce(self.local_head(by_position(maps)), keys)
        return terms


def by_position(maps: Tensor) -> Tensor:
    """(batch, size, rows, columns) -> (positions, batch, size)"""
    return maps.flatten(2).permute(2, 0, 1)


class STDIM(InfoMax):
    """ST-DIM (C): the view is the previous frame."""

    context = (1, 0)

    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        return batch.frames(), batch.frames(-1)[None]


class RandomPairSTDIM(InfoMax):
    """ST-DIM (R): the view is another frame of the batch."""

    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        anchors = batch.frames()
        return anchors, anchors[views.other_rows(len(anchors), 1, rng)]


class AMDIM(InfoMax):
    """The anchor is randomly flipped. Its two views are random crops of it, with jitter."""

    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        anchors = views.flip(batch.frames(), rng)
        augmented = [views.jitter(views.crop(anchors.float(), rng), rng) for _ in range(2)]
        return anchors, torch.stack(augmented).round_().to(torch.uint8)


class ConsecutiveBVSDIM(InfoMax):
    """The anchor is mixed with the previous and the next frame (equations 1 and 2)."""

    context = (1, 1)

    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        anchors = batch.frames()
        return anchors, views.mix(anchors, batch.frames(-1), batch.frames(1))


class BVSDIM(InfoMax):
    """The anchor is mixed with two other frames of the batch (equations 1 to 5)."""

    def partners(self, anchors: Tensor, rng: Generator) -> Tensor:
        """Returns the two frames to mix each anchor with: (2, batch, 1, 210, 160)."""
        return anchors[views.other_rows(len(anchors), 2, rng)]

    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        anchors, ratio = batch.frames(), self.spec.recipe.ratio
        assert ratio is not None
        mixed = views.mix(anchors, *self.partners(anchors, rng))
        return anchors, views.restore_pixels(anchors, mixed, ratio, rng)


class NoiseBVSDIM(BVSDIM):
    """BVS-DIM-N: the anchor is mixed with uniform noise."""

    def partners(self, anchors: Tensor, rng: Generator) -> Tensor:
        return anchors.new_empty(2, *anchors.shape).random_(256, generator=rng)


class CustomViewsDIM(InfoMax):
    """Views come from the user's `builder`, or from the function that the settings name."""

    def __init__(self, spec: EncoderSpec, data: Frames, builder: ViewBuilder | None = None) -> None:
        super().__init__(spec, data)
        self.builder = load_function(spec.recipe.custom) if spec.recipe.custom else builder

    def make_views(self, batch: FrameBatch, rng: Generator) -> Views:
        assert self.builder is not None
        anchors = batch.frames()
        return anchors, views.call_checked(self.builder, anchors, rng)
