"""Writes this folder's files with their formats' own libraries, which are too heavy for CI.

It was run with crafter 1.8.3, dm-env 2.0, hdf5plugin 7.1, lerobot 0.4.4 and stable-worldmodel
0.1.1, as: python -m tests.data.sources.formats.write
"""

import tarfile
import tempfile
from pathlib import Path

import h5py
import numpy as np

ARCHIVE = Path(__file__).with_name("written.tar.xz")
COUNT, LENGTH, SIDE = 20, 11, 32


def episode(number):
    """Returns frames (LENGTH, SIDE, SIDE, 3), and the action and reward after each."""
    rng = np.random.default_rng(number)
    frames = np.full((LENGTH, SIDE, SIDE, 3), 30 + 8 * number, np.uint8)
    for step, frame in enumerate(frames):
        frame[8:24, 2 * step : 2 * step + 8] = 250
    actions, rewards = rng.uniform(-1, 1, (LENGTH, 2)), rng.normal(size=LENGTH)
    return frames, actions.astype(np.float32), rewards.astype(np.float32)


def write_crafter(folder):
    import crafter

    world = crafter.Env(area=(16, 16), size=(27, 27), length=LENGTH - 1, seed=0)
    world = crafter.Recorder(world, folder, save_stats=False, save_video=False)
    for number, rng in enumerate(np.random.default_rng(0).spawn(COUNT)):
        world.reset()
        while not world.step(int(rng.integers(5)))[2]:
            pass
        [saved] = folder.glob("*-ach*")  # named by the second, so the next would replace it
        saved.rename(folder / f"{number}.npz")


def write_dm_env(path):
    """As V-D4RL stores its time steps: each with the action that led to it."""
    import dm_env

    steps, taken = [], []
    for frames, actions, rewards in map(episode, range(COUNT)):
        frames = frames.transpose(0, 3, 1, 2)
        steps += [dm_env.restart(frames[0])._replace(reward=0.0, discount=1.0)]
        steps += map(dm_env.transition, rewards[:-2], frames[1:-1])
        steps += [dm_env.truncation(rewards[-2], frames[-1])]
        taken += [0 * actions[0], *actions[:-1]]
    with h5py.File(path, "w") as file:
        columns = map(np.array, zip(*steps, strict=True))
        file.update(zip(dm_env.TimeStep._fields, columns, strict=True), action=np.array(taken))


def write_stable_worldmodel(path):
    import hdf5plugin
    from stable_worldmodel.data.formats.hdf5 import HDF5Writer

    with HDF5Writer(path) as writer:
        for number, (frames, actions, rewards) in enumerate(map(episode, range(COUNT))):
            actions[-1], rewards = np.nan, np.r_[np.nan, rewards[:-1]]  # as World.collect does
            more = {"step_idx": np.arange(LENGTH), "id": np.full(LENGTH, number)}
            writer.write_episode({"pixels": frames, "action": actions, "reward": rewards, **more})
    with h5py.File(path, "r+") as file:  # as its published data sets are compressed
        file.create_dataset("pixels", data=file.pop("pixels")[:], **hdf5plugin.Blosc())


def write_lerobot(folder):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    picture = {"shape": (SIDE, SIDE, 3), "names": ["height", "width", "channels"]}
    features = {
        "observation.images.front": {"dtype": "video", **picture},
        "observation.images.wrist": {"dtype": "image", **picture},
        "action": {"dtype": "float32", "shape": (2,), "names": None},
        "next.reward": {"dtype": "float32", "shape": (1,), "names": None},
    }
    dataset = LeRobotDataset.create("tests/walks", 10, features, root=folder, vcodec="h264")
    for steps in map(episode, range(COUNT)):
        for frame, action, reward in zip(*steps, strict=True):
            values = frame, 255 - frame, action, reward[None]
            dataset.add_frame({**dict(zip(features, values, strict=True)), "task": "walk"})
        dataset.save_episode()
    dataset.finalize()


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, write in [
            ("crafter", write_crafter),
            ("vd4rl.hdf5", write_dm_env),
            ("stable_worldmodel.h5", write_stable_worldmodel),
            ("lerobot", write_lerobot),
        ]:
            write(Path(scratch, name))
            archive.add(Path(scratch, name), name, filter=_without_owner)
