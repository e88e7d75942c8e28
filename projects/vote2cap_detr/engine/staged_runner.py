"""Training in stages, each on a fresh runner and from the best weights of the one before."""

import gc
import json
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process, master_only
from mmengine.logging import print_log

from ..datasets.integrity import HeldIndex
from ..datasets.wrappers import unwrapped
from ..errors import InputError
from ..io.configs import config_errors
from ..io.files import exclusive_use, remove_partials
from ..parts import as_list, is_pretrained
from .backends import attach_backends, leave_out_shared_backends, shared_backends
from .distributed import join_ranks
from .guards import saving_when_out_of_memory
from .planning import Planner, Start
from .preflight import check_data, check_model
from .recipes import Recipe, check_recipe, recipe_of
from .runners import open_runner, stage_config
from .stage_folder import StageFolder, keep_captioner, saving
from .stock_parts import fit_stock_parts


@RUNNERS.register_module()
class StagedRunner:
    """Runs the config's `stages`, an ordered dict of overrides, in `<work_dir>/<stage>`.

    `load_from` gives the first stage its weights, and the first that captions its captioner.
    `resume` continues after the furthest progress in the work directory. `<work_dir>/final.pth` is
    the best of the last stage that finished.
    """

    def __init__(self, config: Config) -> None:
        if not config.get("stages"):
            raise InputError(f"{config.filename}: has no `stages` to train.")
        self.config = config
        self.work_dir = Path(config.work_dir).expanduser()
        self.final = self.work_dir / "final.pth"
        self.stages = list(config.stages)
        captioners = [bool(stage_config(config, n).model.get("caption_head")) for n in self.stages]
        if captioners != sorted(captioners):
            raise InputError(
                f"{config.filename}: in the order {', '.join(self.stages)}, a stage would discard "
                "the captioner before it. Reorder `stages`; dumping a config sorts them."
            )
        self.detecting = self.stages[: captioners.count(False)]
        self.folders = {name: StageFolder(self.work_dir / name) for name in self.stages}
        self._indexes: dict[str, list[HeldIndex]] = {}  # by stage

    @classmethod
    def from_cfg(cls, config: Config) -> "StagedRunner":
        return cls(config)

    def train(self, only: Sequence[str] = (), resume_from: str | None = None) -> Path:
        """Run all stages, or `only` some. `resume_from` names a snapshot of any stage."""
        join_ranks(self.config)
        configs = {name: stage_config(self.config, name) for name in only or self.stages}
        with exclusive_use(self.work_dir) if is_main_process() else nullcontext():
            names = [name for name in self.stages if name in configs]
            weights, resume = self.config.get("load_from"), bool(self.config.get("resume"))
            plan = Planner(self.folders, self.final, self._init_cfg_file()).plan(
                names, weights, resume, resume_from
            )
            recipes = {name: self._check_stage(each) for name, each in configs.items()}
            self._check_continuity(recipes, plan)
            barrier()  # no rank may write before all have looked
            self._hand_over_captioner(plan, configs)
            for name in list(plan)[1:]:
                check_model(configs[name], from_detector=self._follows_detector(name))

            self._tidy()
            if plan:
                self._train_stages(plan, configs, recipes)
        print_log(f"Finished. The weights are in {self.final}", "current")
        return self.final

    def _init_cfg_file(self) -> str | None:
        entries = filter(is_pretrained, as_list(self.config.model.get("init_cfg")))
        return next((entry["checkpoint"] for entry in entries), None)

    def _check_stage(self, config: Config) -> Recipe:
        loaders = filter(config.get, ("train_dataloader", "val_dataloader"))
        datasets = {loader: check_data(config, loader) for loader in loaders}
        recipe = recipe_of(config, datasets)
        parts = (part for dataset in datasets.values() for part in unwrapped(dataset))
        self._indexes[config.stage] = [part.held_index() for part in parts]
        with config_errors(config):
            fit_stock_parts(config, len(datasets["train_dataloader"]))
        leave_out_shared_backends(config, self.config)
        return recipe

    def _check_continuity(self, recipes: dict[str, Recipe], plan: dict[str, Start]) -> None:
        """What is resumed or skipped must be what these settings would have trained."""
        for name, recipe in recipes.items():
            start, folder = plan.get(name), self.folders[name]
            if start and start.file and start.resume:
                check_recipe(start.file, recipe, finished=False)
            elif not start and folder.is_finished():
                check_recipe(folder.best, recipe, finished=True)

    def _follows_detector(self, stage: str) -> bool:
        return self.stages.index(stage) == len(self.detecting) > 0

    def _hand_over_captioner(self, plan: dict[str, Start], configs: dict[str, Config]) -> None:
        """That of `load_from` waits in the work directory while the detector trains alone."""
        kept, weights = self.work_dir / "start.pth", self.config.get("load_from")
        for name, start in plan.items():
            given = bool(weights) and start == Start(weights)
            if name in self.detecting and (given or start.file is None):
                keep_captioner(start.file, kept)
                barrier()
            elif self._follows_detector(name) and not given and kept.exists():
                init_cfg = dict(type="Pretrained", checkpoint=str(kept))
                head = configs[name].model.caption_head
                head.init_cfg = [*as_list(head.get("init_cfg")), init_cfg]

    @master_only
    def _tidy(self) -> None:
        """Remove what a killed run left half written, and put `final.pth` right."""
        remove_partials(self.final.parent, [self.final])
        for folder in self.folders.values():
            remove_partials(folder.path)
        marked = [folder for folder in self.folders.values() if folder.marker.exists()]
        if marked and marked[-1].is_finished():
            self._finish(marked[-1])

    def _train_stages(
        self, plan: dict[str, Start], configs: dict[str, Config], recipes: dict[str, Recipe]
    ) -> None:
        with config_errors(self.config), shared_backends(self.config) as backends:
            for name, start in plan.items():
                self._train_stage(configs[name], start, recipes[name], backends)
                self._finish(self.folders[name])
                if torch.cuda.is_available():
                    gc.collect()  # frees the stage's GPU memory
                barrier()

    def _train_stage(
        self, config: Config, start: Start, recipe: Recipe, backends: dict[str, Any]
    ) -> None:
        self._check_indexes(config.stage)
        earlier = self.stages[: self.stages.index(config.stage)]
        steps_before = sum(self.folders[name].iterations() for name in earlier)
        config.work_dir = str(self.folders[config.stage].path)
        config.resume, config.load_from = start.resume, start.file and str(start.file)
        with open_runner(config) as runner:
            attach_backends(runner.visualizer, backends, steps_before)
            runner.recipe = recipe
            runner.logger.info(
                f"Stage {config.stage}, from {start.file or 'scratch'}, in {config.work_dir}"
            )
            self._check_indexes(config.stage)  # again, since building the runner takes a while
            with saving_when_out_of_memory(runner):
                runner.train()

    def _check_indexes(self, stage: str) -> None:
        for index in self._indexes[stage]:
            index.check()

    @master_only
    def _finish(self, folder: StageFolder) -> None:
        with saving(self.final) as partial:
            shutil.copyfile(folder.best, partial)
        with saving(folder.marker) as partial:
            partial.write_text(json.dumps({"best": folder.best.name}))
