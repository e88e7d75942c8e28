"""Which stages a command trains, and from which files."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .stage_folder import StageFolder, snapshot_position


class Start(NamedTuple):
    file: str | Path | None
    resume: bool = False  # whether to take more from it than its weights


@dataclass(frozen=True)
class Planner:
    """Reads a work directory, and refuses whatever would lose or outdate a part of it."""

    folders: dict[str, StageFolder]  # in the order of training
    final: Path
    fallback: str | None  # weights for a first stage whose predecessor has not been trained

    @property
    def stages(self) -> list[str]:
        return list(self.folders)

    def plan(
        self, names: list[str], weights: str | None, resume: bool, resume_from: str | None
    ) -> dict[str, Start]:
        """Those of the named stages that must run."""
        snapshot: str | Path | None = resume_from
        if resume_from:
            names = self._from_stage_of(resume_from, names)
        elif resume:
            started = [name for name in names if self.folders[name].has_progress()]
            if started:
                folder, weights = self.folders[started[-1]], None
                snapshot = None if folder.is_finished() else folder.newest_whole_snapshot()
                names = names[names.index(started[-1]) + (snapshot is None) :]
        else:
            self._refuse_to_overwrite(self.stages[self.stages.index(names[0]) :])
        if not names:
            return {}
        self._refuse_to_outdate(names[0])

        first = snapshot or weights or self._weights_before(names[0], names, self.fallback)
        later = {name: Start(self._weights_before(name, names)) for name in names[1:]}
        return {names[0]: Start(first, resume=bool(snapshot)), **later}

    def _from_stage_of(self, snapshot: str, names: list[str]) -> list[str]:
        stage, _ = snapshot_position(snapshot)
        if stage not in names:
            raise InputError(f"{snapshot}: is of stage {stage}, not of {' or '.join(names)}.")
        own = self.folders[stage].newest_whole_snapshot()
        if own and own.resolve() != Path(snapshot).expanduser().resolve():
            raise InputError(
                f"{own} would be overwritten. Pass --resume alone to continue from it, or "
                f"another --work-dir to continue from {snapshot}."
            )
        return names[names.index(stage) :]

    def _weights_before(
        self, stage: str, planned: list[str], fallback: str | None = None
    ) -> str | Path | None:
        if stage == self.stages[0]:
            return None
        previous = self.stages[self.stages.index(stage) - 1]
        folder = self.folders[previous]
        if previous not in planned and not folder.is_finished():
            if fallback and not folder.has_progress():
                return fallback
            raise InputError(
                f"stage {stage} starts from {folder.best}, but {previous} has not finished. "
                f"Train it first, or start at {stage} with --load-from CHECKPOINT."
            )
        return folder.best

    def _refuse_to_overwrite(self, names: list[str]) -> None:
        for folder in map(self.folders.__getitem__, names):
            if folder.is_used():
                raise InputError(
                    f"{folder.path} holds checkpoints. Pass --resume to continue that run, or "
                    "another --work-dir."
                )

    def _refuse_to_outdate(self, first: str) -> None:
        """Training `first` replaces `final.pth`, which must not stem from anything later."""
        for name in self.stages[self.stages.index(first) + 1 :]:
            if self.folders[name].has_progress():
                raise InputError(
                    f"{self.folders[name].path} holds a stage that comes after {first}. "
                    f"Train {first} in another --work-dir."
                )
        if self.final.exists() and not any(each.is_used() for each in self.folders.values()):
            raise InputError(f"{self.final} would be overwritten. Pass another --work-dir.")
