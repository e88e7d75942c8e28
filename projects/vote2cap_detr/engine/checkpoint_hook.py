"""Saving a stage so that no moment of failure loses its last good state."""

import math
from itertools import dropwhile
from pathlib import Path
from typing import Any

from mmdet3d.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import CheckpointHook, EMAHook, Hook
from mmengine.runner import EpochBasedTrainLoop, Runner, save_checkpoint

from ..checkpoints.contents import WrongCheckpointError
from ..compat.checkpoint_loading import read_checkpoint
from ..errors import InputError, SettingError
from .distributed import bare_model
from .stage_folder import RESTART_ADVICE, StageFolder, saving

Checkpoint = dict[str, Any]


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

    def before_train(self, runner: Runner) -> None:
        saving_hooks = (CheckpointHook, StageCheckpointHook)
        later = dropwhile(lambda hook: not isinstance(hook, saving_hooks), runner.hooks)
        if any(isinstance(hook, EMAHook) for hook in later):
            raise SettingError("EMAHook needs a higher priority than the checkpoint hook's.")

    def after_load_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        if not runner.cfg.get("resume"):
            return
        self._best = checkpoint["best"]
        _confine_stock_state(runner, checkpoint["message_hub"])
        averages = any(isinstance(hook, EMAHook) for hook in runner.hooks)
        if "ema_state_dict" in checkpoint and not averages:
            raise WrongCheckpointError("was trained with EMAHook. Resume with it.")

    def before_save_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        _check_finite(checkpoint)
        recipe = getattr(runner, "recipe", None)  # a `StagedRunner` gives it
        checkpoint["meta"].update(stage=runner.cfg.get("stage"), recipe=recipe)
        if "optimizer" in checkpoint:
            checkpoint["best"] = self._best

    def after_train_iter(self, runner: Runner, batch_idx: int, **_: Any) -> None:
        periodic = self.every_n_train_iters(runner, self.interval or 0)
        self._is_due |= periodic or self.is_last_train_iter(runner)
        if self._is_due and _can_resume_after_iter(runner):
            self._is_due = False
            self.save_snapshot(runner, runner.iter + 1)

    def after_train_epoch(self, runner: Runner) -> None:
        if self._is_due and isinstance(runner.train_loop, EpochBasedTrainLoop):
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


def _can_resume_after_iter(runner: Runner) -> bool:
    """Not within mmengine's epoch, nor from gradients that are still accumulating."""
    by_epoch = isinstance(runner.train_loop, EpochBasedTrainLoop)
    return not by_epoch and runner.optim_wrapper.should_update()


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


def _confine_stock_state(runner: Runner, hub: Checkpoint) -> None:
    """A `CheckpointHook` deletes the files that a snapshot names. They must be this stage's own."""
    info, stage = hub["runtime_info"], Path(runner.work_dir)
    outside = (Path(hook.out_dir, stage.name) for hook in _stock_hooks(runner) if hook.out_dir)
    own = {
        path.name: str(path) for folder in (stage, *outside) for path in folder.glob("best_*.pth")
    }
    if "keep_ckpt_ids" in info:
        info["keep_ckpt_ids"] = [step for step in info["keep_ckpt_ids"] if isinstance(step, int)]
    for key in [key for key in info if key.startswith("best_ckpt")]:
        info[key] = own.get(Path(str(info[key])).name)
        if info[key] is None:  # so the choice begins again
            for lost in (key, key.replace("best_ckpt", "best_score")):
                info.pop(lost, None)
                hub["resumed_keys"].pop(lost, None)


def _stock_best(runner: Runner) -> Checkpoint | None:
    """What a `CheckpointHook` has chosen by the first of its metrics."""
    for hook in _stock_hooks(runner):
        if hook.save_best:
            suffix = f"_{hook.key_indicators[0]}" if len(hook.key_indicators) > 1 else ""
            if path := runner.message_hub.get_info(f"best_ckpt{suffix}"):
                best = read_checkpoint(path)
                best["meta"]["score"] = float(runner.message_hub.get_info(f"best_score{suffix}"))
                return {key: best[key] for key in ("meta", "state_dict")}
    return None


def _check_finite(checkpoint: Checkpoint) -> None:
    """Finite gradients can still overflow a weight or a running variance."""
    for name, value in checkpoint["state_dict"].items():
        if not value.isfinite().all():
            raise InputError(
                f"training diverged: {name} is not finite, so nothing was saved. Earlier "
                f"checkpoints are sound. Check the data, or lower the rate and {RESTART_ADVICE}."
            )
