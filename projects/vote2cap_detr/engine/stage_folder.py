"""A stage's files, and writing them so that no failure loses one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from mmengine.dist import master_only
from mmengine.logging import print_log

from ..checkpoints.contents import WORDS_KEY
from ..compat.checkpoint_loading import load_from_local, read_checkpoint
from ..errors import InputError
from ..io.files import atomic_path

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
