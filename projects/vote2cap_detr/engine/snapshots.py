"""Saving a stage so that no moment of failure loses its last good state."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import CheckpointHook, Hook
from mmengine.logging import print_log
from mmengine.runner import EpochBasedTrainLoop, Runner, save_checkpoint

from ..checkpoints.contents import WORDS_KEY
from ..compat.checkpoint_loading import load_from_local, read_checkpoint
from ..errors import InputError
from ..io.files import atomic_path
from .distributed import bare_model

Checkpoint = dict[str, Any]

RESTART_ADVICE = (
    "start from a checkpoint's weights with --load-from, its --stage and a new --work-dir"
)


@dataclass(frozen=True)
class StageFolder:
    """A stage's checkpoints. One `iter_N.pth`, a snapshot, is enough to make the rest again."""

    path: Path

    @property
    def best(self) -> Path:
        return self.path / "best.pth"

    @property
    def marker(self) -> Path:
        return self.path / "finished.json"

    def snapshot(self, iteration: int) -> Path:
        return self.path / f"iter_{iteration}.pth"

    def snapshots(self, unit: str = "iter") -> list[Path]:
        """Newest first. mmengine's `CheckpointHook` also writes them by `epoch`."""
        found = {path.stem.partition("_")[2]: path for path in self.path.glob(f"{unit}_*.pth")}
        return [found[number] for number in sorted(filter(str.isdecimal, found), key=int)[::-1]]

    def iterations(self) -> int:
        """Of a finished stage, whose last iteration is always saved."""
        return next((int(path.stem.removeprefix("iter_")) for path in self.snapshots()), 0)

    def has_progress(self) -> bool:
        saved = self.snapshots() or self.snapshots("epoch")
        return self.marker.exists() or self.best.exists() or bool(saved)

    def is_used(self) -> bool:
        return any(self.path.glob("[!.]*.pth"))

    def is_finished(self) -> bool:
        try:
            return self.marker.exists() and bool(load_from_local(self.best))
        except InputError as error:
            print_log(f"{error} Its stage counts as unfinished.", "current", logging.WARNING)
            return False

    def newest_whole_snapshot(self) -> Path | None:
        newest = (next(_whole(self.snapshots(unit)), None) for unit in ("iter", "epoch"))
        if found := [*filter(None, newest)]:
            return max(found, key=lambda each: each[0])[1]
        if self.has_progress():
            raise InputError(
                f"{self.path}: holds no whole iter_N.pth. Move the folder away to start it anew."
            )
        return None


def _whole(snapshots: list[Path]) -> Iterator[tuple[int, Path]]:
    for path in snapshots:
        try:
            yield snapshot_position(path)[1], path
        except InputError as error:
            print_log(f"{error} Trying the checkpoint before it.", "current", logging.WARNING)


def snapshot_position(source: str | Path) -> tuple[str, int]:
    """The stage that a snapshot belongs to, and how many of its iterations it holds."""
    match read_checkpoint(source):
        case {
            "meta": {"stage": str(stage), "iter": int(iteration)},
            "optimizer": dict(),
            "best": None | {"meta": {"score": float()}, "state_dict": dict()},
        }:
            return stage, iteration
    raise InputError(f"{source}: cannot be resumed from, as only a stage's iter_N.pth can.")


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """`atomic_path` for what a run must not lose."""
    try:
        with atomic_path(path, durable=True) as partial:
            yield partial
    except OSError as error:
        raise InputError(
            f"{path}: cannot be saved ({error.strerror}). Earlier checkpoints are whole; "
            "mend that, then pass --resume."
        ) from error


@master_only
def keep_captioner(source: str | Path | None, path: Path) -> None:
    """Copy a checkpoint's weights to `path` if they hold a captioner, or else leave no file."""
    weights = read_checkpoint(source).get("state_dict", {}) if source else {}
    if WORDS_KEY not in weights:
        path.unlink(missing_ok=True)
        return
    with saving(path) as partial, partial.open("wb") as file:
        torch.save({"state_dict": weights}, file)
    print_log(f"The captioner of {source} waits in {path} for its stage.", "current")


@HOOKS.register_module()
class StageCheckpointHook(Hook):
    """Writes `iter_N.pth` to resume from, and `best.pth` to pass on.

    mmengine's `CheckpointHook` deletes the old file first, and then writes in place. Beside one,
    this hook makes its files fit to resume from, and passes on the best that it chose.

    Args:
        interval: Iterations between snapshots. `EpochBasedTrainLoop` resumes only between epochs,
            so there a snapshot waits for the epoch's end.
        save_best: The validation metric, higher being better. Without it, or in a tie, the
            later weights win.
        max_keep_ckpts: How many snapshots stay; 0 for all.
    """

    priority = "VERY_LOW"

    def __init__(
        self, interval: int | None = 2000, save_best: str | None = None, max_keep_ckpts: int = 2
    ) -> None:
        self.interval = interval
        self.save_best = save_best
        self.max_keep_ckpts = max_keep_ckpts
        self._best: Checkpoint | None = None
        self._is_due = False

    def after_load_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        if runner.cfg.get("resume"):
            self._best = checkpoint["best"]

    def before_save_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        _check_finite(checkpoint)
        checkpoint["meta"].update(stage=runner.cfg.get("stage"), recipe=runner.recipe)
        if "optimizer" in checkpoint:
            checkpoint["best"] = self._best

    def after_train_iter(self, runner: Runner, batch_idx: int, **_: Any) -> None:
        periodic = self.every_n_train_iters(runner, self.interval or 0)
        self._is_due |= periodic or self.is_last_train_iter(runner)
        if self._is_due and not isinstance(runner.train_loop, EpochBasedTrainLoop):
            self._is_due = False
            self.save_snapshot(runner, runner.iter + 1)

    def after_train_epoch(self, runner: Runner) -> None:
        if self._is_due:
            self._is_due = False
            self.save_snapshot(runner, runner.iter)

    @master_only
    def after_val_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if self.save_best is None:
            return
        score = float(metrics.get(self.save_best, math.nan))
        if math.isnan(score):
            runner.logger.warning(f"Validation gave no {self.save_best} to rank these weights by.")
        elif self._best is None or score >= self._best["meta"]["score"]:
            if not StageFolder(Path(runner.work_dir)).snapshots():
                self.save_snapshot(runner, runner.iter)  # `best.pth` alone could not be resumed
            self._best = _weights(runner, score)
            path = self._save_best(runner, self._best)
            runner.logger.info(f"Best {self.save_best} so far, {score:.4f}: {path}")

    @master_only
    def after_train(self, runner: Runner) -> None:
        # Again, since the file may be lost, or from beyond the point that was resumed.
        self._save_best(runner, self._best or _stock_best(runner) or _weights(runner, None))

    @master_only
    def save_snapshot(self, runner: Runner, iteration: int) -> None:
        """Save the state after so many iterations."""
        folder = StageFolder(Path(runner.work_dir))
        newest = folder.snapshot(iteration)
        meta = dict(iter=iteration)
        if isinstance(runner.train_loop, EpochBasedTrainLoop):
            meta["epoch"] = iteration // len(runner.train_dataloader)
        with saving(newest) as partial:
            runner.save_checkpoint(
                str(partial.parent),
                partial.name,
                save_param_scheduler=bool(runner.param_schedulers),
                meta=meta,
                by_epoch=False,
            )
        snapshots = folder.snapshots()
        # A stock hook that counts iterations gives its files the same names.
        if self.max_keep_ckpts > 0 and all(hook.by_epoch for hook in _stock_hooks(runner)):
            for old in snapshots[snapshots.index(newest) + self.max_keep_ckpts :]:
                old.unlink()

    def _save_best(self, runner: Runner, best: Checkpoint) -> Path:
        _check_finite(best)
        path = StageFolder(Path(runner.work_dir)).best
        with saving(path) as partial:
            save_checkpoint(best, str(partial))
        return path


def _weights(runner: Runner, score: float | None) -> Checkpoint:
    """Those that validation scores: `EMAHook` swaps in its own whenever a checkpoint is saved."""
    model = bare_model(runner)
    meta = dict(iter=runner.iter, score=score, seed=runner.seed, dataset_meta=model.dataset_meta)
    checkpoint = {"meta": meta, "state_dict": model.state_dict()}
    runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)
    weights = {name: value.to("cpu", copy=True) for name, value in checkpoint["state_dict"].items()}
    return {"meta": meta, "state_dict": weights}


def _stock_hooks(runner: Runner) -> list[CheckpointHook]:
    return [hook for hook in runner.hooks if isinstance(hook, CheckpointHook)]


def _stock_best(runner: Runner) -> Checkpoint | None:
    """What a `CheckpointHook` has chosen by the first of its metrics."""
    for hook in _stock_hooks(runner):
        if hook.save_best:
            suffix = f"_{hook.key_indicators[0]}" if len(hook.key_indicators) > 1 else ""
            if path := runner.message_hub.get_info(f"best_ckpt{suffix}"):
                best, score = (
                    read_checkpoint(path),
                    runner.message_hub.get_info(f"best_score{suffix}"),
                )
                return {
                    "meta": best["meta"] | {"score": float(score)},
                    "state_dict": best["state_dict"],
                }
    return None


def _check_finite(checkpoint: Checkpoint) -> None:
    """Finite gradients can still overflow a weight or a running variance."""
    for name, value in checkpoint["state_dict"].items():
        if not value.isfinite().all():
            raise InputError(
                f"training diverged: {name} is not finite, so nothing was saved. Earlier "
                f"checkpoints are sound. Check the data, or lower the rate and {RESTART_ADVICE}."
            )
