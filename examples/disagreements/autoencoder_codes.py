"""Shows what each autoencoder in results/ has learned of Full Pong: python autoencoder_codes.py"""

from pathlib import Path

import torch
from torch.special import entr

import contrastlab as cl

VARIABLES = ["ball_x", "ball_y", "player_y", "enemy_y"]


def cross_entropy(pixels):
    """Of a frame against itself."""
    return (entr(pixels) + entr(1 - pixels)).sum((-3, -2, -1))


if __name__ == "__main__":
    [path] = Path("results/data").glob("pong_full-train-*/episodes.h5")
    episodes = cl.read_episodes(path)
    frames = torch.from_numpy(episodes.frames[:10_000]).double() / 255
    perfect, mean = (2 * cross_entropy(f).mean() for f in (frames, frames.mean(0)))
    print(f"The loss of two frames is {perfect:.1f} if perfect, and {mean:.1f} for their mean.")

    print(",".join(["steps", "loss", *VARIABLES]))
    for folder in sorted(Path("results/runs").glob("pong_full-world_model_ae-*/seed0")):
        if (folder / "model.pt").exists():
            model = cl.load_run(folder)
            curve = model.history.query("term == 'reconstruction'")
            scores = cl.probe(model, episodes).query("split == 'test'").set_index("name")
            f1 = (f"{scores.f1[name]:.2f} ({scores.majority_f1[name]:.2f})" for name in VARIABLES)
            print(curve.step.max(), f"{curve.value.tail(10).mean():.1f}", *f1, sep=",")
