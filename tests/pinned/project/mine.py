import torch

from contrastlab import Index, episodic, time_aligned


def mixed(batch, shape, rng, share=0.5):
    aligned, within = time_aligned(batch, shape, rng), episodic(batch, shape, rng, beta=1)
    chosen = torch.rand(batch.step.shape, generator=rng, device=rng.device) < share
    return Index(
        torch.where(chosen, within.episode, aligned.episode),
        torch.where(chosen, within.step, aligned.step),
    )


def darker(anchors, rng, by):
    return anchors // by
