"""Saving a stage so that no moment of failure loses its last good state."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmdet3d.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.logging import print_log
from mmengine.runner import Runner

from ..compat.checkpoint_loading import load_from_local
from ..errors import InputError
from ..io.files import atomic_path, write_json


@dataclass(frozen=True)
class StageFolder:
    path: Path

    @property
    def best(self) -> Path:
        return self.path / "best.pth"

    @property
    def marker(self) -> Path:
        return self.path / "finished.json"

    def snapshot(self, iteration: int) -> Path:
        return self.path / f"iter_{iteration}.pth"

    def snapshots(self) -> list[Path]:
        """The files to resume from, newest first."""
        found = {path.stem.removeprefix("iter_"): path for path in self.path.glob("iter_*.pth")}
        return [found[number] for number in sorted(filter(str.isdecimal, found), key=int)[::-1]]

    def is_used(self) -> bool:
        return any(self.path.glob("[!.]*.pth"))

    def newest_whole_snapshot(self) -> Path | None:
        snapshots = self.snapshots()
        for path in snapshots:
            try:
                load_from_local(path)
            except InputError as error:
                print_log(f"{error} Trying the checkpoint before it.", "current", logging.WARNING)
            else:
                return path
        if snapshots:
            raise InputError(f"{self.path}: no checkpoint is whole. Remove them to start anew.")
        return None

    @master_only
    def finish(self, final: Path) -> None:
        with atomic_path(final) as partial:
            shutil.copyfile(self.best, partial)
        write_json(self.marker, {"best": self.best.name})


@HOOKS.register_module()
class StageCheckpointHook(Hook):
    """Writes `iter_N.pth` to resume from, and `best.pth` to pass on.

    mmengine's `CheckpointHook` deletes the old file first, and then writes in place.

    Args:
        save_best: The validation metric, higher being better. Without it the last weights win.
    """

    priority = "VERY_LOW"

    def __init__(
        self, interval: int, save_best: str | None = None, max_keep_ckpts: int = 2
    ) -> None:
        self.interval = interval
        self.save_best = save_best
        self.max_keep_ckpts = max_keep_ckpts
        self._best_score = -float("inf")

    def before_train(self, runner: Runner) -> None:
        self.folder = StageFolder(Path(runner.work_dir))
        if self.folder.best.exists():
            self._best_score = load_from_local(self.folder.best)["meta"]["score"]

    def after_train_iter(self, runner: Runner, batch_idx: int, **_: Any) -> None:
        if self.every_n_train_iters(runner, self.interval) or self.is_last_train_iter(runner):
            self.save_snapshot(runner)

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if self.save_best is None:
            return
        if self.save_best not in metrics:
            runner.logger.warning(f"Validation gave no {self.save_best} to rank these weights by.")
        elif (score := float(metrics[self.save_best])) > self._best_score:
            self._best_score = score
            self._save(runner, self.folder.best, runner.iter, resumable=False)
            runner.logger.info(f"Best {self.save_best} so far, {score:.4f}: {self.folder.best}")

    def after_train(self, runner: Runner) -> None:
        if self._best_score == -float("inf"):
            self._save(runner, self.folder.best, runner.iter, resumable=False)

    @master_only
    def save_snapshot(self, runner: Runner) -> None:
        """Save the iteration that is just ending."""
        newest = self.folder.snapshot(runner.iter + 1)
        self._save(runner, newest, runner.iter + 1, resumable=True)
        snapshots = self.folder.snapshots()
        if self.max_keep_ckpts > 0:
            for old in snapshots[snapshots.index(newest) + self.max_keep_ckpts :]:
                old.unlink()

    @master_only
    def _save(self, runner: Runner, path: Path, iteration: int, resumable: bool) -> None:
        meta = {"iter": iteration, "stage": runner.cfg.get("stage"), "score": self._best_score}
        try:
            with atomic_path(path) as partial:
                runner.save_checkpoint(
                    str(partial.parent),
                    partial.name,
                    save_optimizer=resumable,
                    save_param_scheduler=resumable and bool(runner.param_schedulers),
                    meta=meta,
                    by_epoch=False,
                )
        except OSError as error:
            raise InputError(
                f"{path}: cannot be saved ({error.strerror}). Earlier checkpoints are whole; "
                "mend that, then pass --resume."
            ) from error
