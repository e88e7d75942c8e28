"""What decides a stage's weights. Its checkpoints record this, so that resuming can check it."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size

from ..compat.checkpoint_loading import read_checkpoint
from ..datasets.wrappers import unwrapped
from ..errors import InputError
from ..io.configs import leaves
from ..io.files import read_json
from .stage_folder import RESTART_ADVICE

Recipe = dict[str, str]

_RANKS = "number of ranks"
_SCANS = "checksum list"
_SECTIONS = (
    *("model", "train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler"),
    *("auto_scale_lr", "randomness"),
)
# These change where and how fast a stage runs, or how often it is validated.
_FREE_TO_CHANGE = re.compile(
    r"\.(data_root|num_workers|persistent_workers|pin_memory|prefetch_factor"
    r"|amp|compile|cuda_graphs|val_interval|val_begin)$"
)


def recipe_of(config: Config, datasets: Mapping[str, Any]) -> Recipe:
    """Of one stage's config, and the data set of each of its loaders."""
    settings = {name: config.get(name) for name in _SECTIONS}
    settings["save_best"] = (config.default_hooks.get("checkpoint") or {}).get("save_best")
    named = {".".join(path): repr(value) for path, value in leaves(settings)}
    recipe = {name: value for name, value in named.items() if not _FREE_TO_CHANGE.search(name)}
    for loader, dataset in datasets.items():
        digests = [_digests(Path(each.ann_file)) for each in unwrapped(dataset)]
        recipe[f"index of {loader}"] = " and ".join(index for index, _ in digests)
        if all(scans for _, scans in digests):
            recipe[f"{_SCANS} of {loader}"] = " and ".join(scans for _, scans in digests)
    return recipe | {_RANKS: str(get_world_size())}


def _digests(file: Path) -> tuple[str, str]:
    """Of an index and, apart, of its checksums, which converting it again may only have added."""

    def digest(content: bytes) -> str:
        return f"{file.name} with SHA-256 {sha256(content).hexdigest()[:12]}…"

    index = read_json(file)
    checksums = [scan.pop("checksums", {}) for scan in index["data_list"]]
    if not any(checksums):
        return digest(file.read_bytes()), ""
    of_points = [each.get("points") for each in checksums]  # features may be added meanwhile
    return digest(json.dumps(index).encode()), digest(repr(of_points).encode())


def check_recipe(checkpoint: str | Path, wanted: Recipe, finished: bool) -> None:
    """Refuse to pass off what was trained in another way as a part of this run."""
    recorded = read_checkpoint(checkpoint).get("meta", {}).get("recipe")
    if not isinstance(recorded, dict):  # trained outside a `StagedRunner`
        return
    names = map(str, wanted.keys() | recorded.keys())
    # Another index also has other checksums, and is the plainer cause.
    for name in sorted(names, key=lambda name: (name.startswith(_SCANS), name)):
        was, now = recorded.get(name, "unset"), wanted.get(name, "unset")
        if name.startswith(_SCANS) and name not in recorded:
            continue
        if was != now and not (finished and name == _RANKS):
            advice = "name only the later stages with --stage" if finished else RESTART_ADVICE
            raise InputError(
                f"{checkpoint}: its {name} was {was}, and is now {now}. Resume as the run began, "
                f"train anew in another --work-dir, or {advice}."
            )
