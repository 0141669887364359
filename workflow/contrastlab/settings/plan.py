"""Expands settings into the agents, data and runs that Table 3 needs, and names each one."""

import hashlib
from pathlib import Path

from contrastlab.settings.fingerprint import fingerprint
from contrastlab.settings.jobs import (
    AgentJob,
    Contrast,
    DataJob,
    Policy,
    Row,
    RunJob,
    ScoreJob,
    TableJob,
)
from contrastlab.settings.load import Loaded
from contrastlab.settings.schema import HORIZONS, Method, Section

METHOD_ORDER: tuple[Method, ...] = ("cswm", "cswm_ta", "cswm_er")


class Plan:
    """Jobs by name. A name ends in a fingerprint of all that decides the job's result."""

    def __init__(self, loaded: Loaded) -> None:
        self.settings = settings = loaded.settings
        self.agents: dict[str, AgentJob] = {}
        self.data: dict[str, DataJob] = {}
        self.runs: dict[str, RunJob] = {}
        self.scorings: dict[str, ScoreJob] = {}
        self.scoring_of: dict[str, str] = {}
        """The name of each run's scoring on its test split."""

        methods = settings.table3.methods
        models = [
            (method, slots)
            for slots in sorted(settings.slots, reverse=True)
            for method in METHOD_ORDER
            if method in methods
        ]
        if "world_model_ae" in methods:
            models.append(("world_model_ae", 1))

        rows = []
        for game in settings.full_atari.games:
            if game in settings.games:
                splits = self._add_data(game)
                rows += [self._add_run(splits, method, slots) for method, slots in models]
        self.table3 = TableJob(
            rows=tuple(rows), seeds=settings.seeds, preset=settings.preset, changes=loaded.changes
        )

    def checkpoint(self, game: str) -> Path:
        return self.settings.full_atari.checkpoints[game].expanduser()

    def _add_policy(self, game: str) -> tuple[Policy, str | None]:
        data = self.settings.full_atari
        if game in data.checkpoints:
            return "checkpoint", hashlib.sha256(self.checkpoint(game).read_bytes()).hexdigest()
        if data.policy == "random":
            return "random", None
        job = AgentJob(game=game, frame_skip=data.games[game].frame_skip, a3c=self.settings.a3c)
        name = _name(game, "train_agent", job)
        self.agents[name] = job
        return "a3c", name

    def _add_data(self, game: str) -> dict[str, str]:
        data = self.settings.full_atari
        policy, agent = self._add_policy(game)
        names: dict[str, str] = {}
        for split, episodes in data.episodes:
            job = DataJob(
                dataset=f"{game}_full",
                game=game,
                rules=data.games[game],
                split=split,
                episodes=episodes,
                steps=data.steps,
                seed=data.seed,
                shard_size=data.shard_size,
                policy=policy,
                epsilon=1.0 if policy == "random" else data.epsilon,
                agent=agent,
                earlier=tuple(names.values()),
            )
            names[split] = _name(f"{job.dataset}-{split}", "collect", job)
            self.data[names[split]] = job
        return names

    def _add_run(self, splits: dict[str, str], method: Method, slots: int) -> Row:
        settings, data = self.settings, self.data[splits["train"]]
        contrast = self._contrast(method)
        job = RunJob(
            dataset=data.dataset,
            data=splits["train"],
            method=method,
            slots=slots,
            slot_size=settings.cswm.slot_size if contrast else settings.world_model_ae.code_size,
            network=settings.network,
            contrast=contrast,
            training=settings.training,
        )
        run = _name(f"{data.dataset}-{method}-k{slots}", job.step, job)
        self.runs[run] = job

        scoring = ScoreJob(
            data=splits["test"],
            horizons=HORIZONS,
            pool=settings.ranking.pool,
            forgive_duplicates=True,
        )
        self.scoring_of[run] = _name("test", "score", scoring)
        self.scorings[self.scoring_of[run]] = scoring
        return Row(
            dataset=data.dataset,
            method=method,
            slots=slots,
            beta=contrast.beta if contrast else None,
            policy=data.policy,
            run=run,
        )

    def _contrast(self, method: Method) -> Contrast | None:
        cswm = self.settings.cswm
        loss = {"margin": cswm.margin, "sigma": cswm.sigma}
        match method:
            case "cswm":
                return Contrast(sampler="baseline", beta=None, **loss)
            case "cswm_ta":
                return Contrast(sampler="time_aligned", beta=None, **loss)
            case "cswm_er":
                return Contrast(sampler="episodic", beta=cswm.beta, **loss)
            case "world_model_ae":
                return None


def _name(label: str, step: str, job: Section) -> str:
    return f"{label}-{fingerprint(step, job.model_dump(mode='json'))}"
