"""Training in stages, each on a fresh runner and from the best weights of the one before."""

import gc
from collections.abc import Sequence
from pathlib import Path

from mmdet3d.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import barrier
from mmengine.logging import print_log

from ..compat.checkpoint_loading import load_from_local
from ..errors import InputError
from .checkpoints import StageFolder
from .distributed import join_ranks
from .runners import check_data, open_runner, stage_config


@RUNNERS.register_module()
class StagedRunner:
    """Runs the config's `stages`, an ordered dict of overrides, in `<work_dir>/<stage>`.

    `load_from` gives the first stage its weights. `resume` continues after the furthest progress
    in the work directory. `<work_dir>/final.pth` is the best of the last stage that finished.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.work_dir = Path(config.work_dir)
        self.folders = {name: StageFolder(self.work_dir / name) for name in config.stages}

    @classmethod
    def from_cfg(cls, config: Config) -> "StagedRunner":
        return cls(config)

    def train(self, only: Sequence[str] = (), resume_from: str | None = None) -> Path:
        """Run all stages, or `only` some. `resume_from` names a checkpoint of any stage."""
        join_ranks(self.config)
        configs = {name: stage_config(self.config, name) for name in only or self.folders}
        names = [name for name in self.folders if name in configs]
        weights = self.config.get("load_from")
        if resume_from:
            names = self._from_stage_of(resume_from, names)
        elif self.config.get("resume"):
            names, weights = self._remaining(names, weights)
        else:
            self._refuse_to_overwrite(names[0])
        for name in names:
            for loader in ("train_dataloader", "val_dataloader"):
                if configs[name].get(loader):
                    check_data(configs[name], loader)
        barrier()  # no rank may write before all have looked

        final = self.work_dir / "final.pth"
        for name in names:
            self._train_stage(configs[name], weights, resume_from)
            gc.collect()  # frees the stage's GPU memory
            self.folders[name].finish(final)
            barrier()
            weights = resume_from = None
        print_log(f"Finished. The weights are in {final}", "current")
        return final

    def _train_stage(self, config: Config, weights: str | None, resume_from: str | None) -> None:
        folder = self.folders[config.stage]
        snapshot = resume_from or folder.newest_whole_snapshot()
        start = snapshot or weights or self._weights_before(config.stage)
        config.work_dir = str(folder.path)
        config.resume, config.load_from = bool(snapshot), start and str(start)
        with open_runner(config) as runner:
            runner.logger.info(f"Stage {config.stage}, from {start or 'scratch'}, in {folder.path}")
            runner.train()

    def _weights_before(self, stage: str) -> Path | None:
        names = list(self.folders)
        if stage == names[0]:
            return None
        previous = self.folders[names[names.index(stage) - 1]]
        if not previous.marker.exists():
            raise InputError(
                f"stage {stage} starts from {previous.best}, but that stage has not finished. "
                "Train it first, or pass --load-from CHECKPOINT."
            )
        return previous.best

    def _remaining(self, names: list[str], weights: str | None) -> tuple[list[str], str | None]:
        started = [name for name in names if self.folders[name].is_used()]
        if not started:
            return names, weights
        finished = self.folders[started[-1]].marker.exists()
        first = names.index(started[-1]) + finished
        return names[first:], weights if first == 0 else None

    def _from_stage_of(self, checkpoint: str, names: list[str]) -> list[str]:
        content = load_from_local(checkpoint)
        stage = content.get("meta", {}).get("stage")
        if stage not in names or "optimizer" not in content:
            raise InputError(f"{checkpoint}: not an iter_N.pth of the stages {', '.join(names)}.")
        for later in names[names.index(stage) + 1 :]:
            self._refuse_to_overwrite(later)
        return names[names.index(stage) :]

    def _refuse_to_overwrite(self, first: str) -> None:
        names = list(self.folders)
        for name in names[names.index(first) :]:
            if self.folders[name].is_used():
                raise InputError(
                    f"{self.folders[name].path} holds checkpoints. Pass --resume to continue "
                    "that run, or another --work-dir."
                )
