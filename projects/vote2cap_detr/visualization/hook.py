"""Draws scans during validation and testing."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mmdet3d.engine.hooks import Det3DVisualizationHook
from mmdet3d.registry import HOOKS
from mmdet3d.structures import Det3DDataSample
from mmengine.runner import Runner

from ..datasets.prepared import read_points
from ..datasets.wrappers import descriptions_of
from ..errors import InputError
from ..text.cider import CiderD
from .comparison import corpus_cider


@HOOKS.register_module()
class CaptionVisualizationHook(Det3DVisualizationHook):
    """Feeds a `CaptionVisualizer`. Other arguments are those of mmdet3d's hook.

    Args:
        interval: Validation sends one scan in this many to the backends, the same ones each time.
        test_out_dir: Testing writes `<scan_id>.png` and `.html` here, or else to the backends.
        max_scans: Draw only among the first so many scans of the split.
    """

    def __init__(
        self,
        score_thr: float = 0.0,
        draw_gt: bool = True,
        max_scans: int | None = None,
        show: bool = False,
        **kwargs: Any,
    ) -> None:
        # Told to show, mmdet3d's hook would remove the backends, and the logs with them.
        super().__init__(score_thr=score_thr, draw_gt=draw_gt, **kwargs)
        self.show = show
        self.max_scans = max_scans
        self._cider: CiderD | None = None

    def before_test(self, runner: Runner) -> None:
        if self.draw and self.draw_gt:
            self._cider = corpus_cider(descriptions_of(runner.test_dataloader.dataset))

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: Sequence[Det3DDataSample]
    ) -> None:
        if runner.rank == 0:  # the only one with backends
            for position, sample in self._wanted(runner, runner.val_dataloader, batch_idx, outputs):
                if position // runner.world_size % self.interval == 0:
                    self._draw(runner, sample, step=runner.iter)

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: Sequence[Det3DDataSample]
    ) -> None:
        for position, sample in self._wanted(runner, runner.test_dataloader, batch_idx, outputs):
            self._draw(runner, sample, step=position, out_dir=self.test_out_dir)

    def _wanted(
        self, runner: Runner, loader: Any, batch_idx: int, outputs: Sequence[Det3DDataSample]
    ) -> Iterator[tuple[int, Det3DDataSample]]:
        """The samples to draw, with their positions in the split, which ranks take in turn."""
        if not self.draw:
            return
        end = len(loader.dataset)  # later ones are repeats that even out the ranks
        if self.max_scans is not None:
            end = min(end, self.max_scans)
        for seen, sample in enumerate(outputs, batch_idx * loader.batch_sampler.batch_size):
            if (position := seen * runner.world_size + runner.rank) < end:
                yield position, sample

    def _draw(
        self, runner: Runner, sample: Det3DDataSample, step: int, out_dir: str | None = None
    ) -> None:
        file_name = f"{sample.scan_id}.png"
        if Path(file_name).name != file_name:
            raise InputError(f"{sample.lidar_path}: scan id {sample.scan_id!r} is not a file name.")
        runner.visualizer.add_datasample(
            sample.scan_id,
            {"points": read_points(sample.lidar_path)},
            sample,
            draw_gt=self.draw_gt,
            draw_pred=self.draw_pred,
            show=self.show,
            out_file=None if out_dir is None else Path(out_dir, file_name),
            pred_score_thr=self.score_thr,
            step=step,
            cider=self._cider,
        )
