"""Captioning scans from Python, in the manner of mmdet3d's inferencers."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.apis.inferencers.base_3d_inferencer import Base3DInferencer
from mmdet3d.datasets.transforms import LoadPointsFromDict
from mmdet3d.structures import Det3DDataSample
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.device import get_device
from tqdm import tqdm

from ..checkpoints.contents import checkpoint_errors
from ..datasets.transforms import PackScan
from ..errors import InputError
from ..io.configs import read_config
from ..io.files import write_json
from ..io.scans import SCAN_SUFFIXES, read_scan, scan_from_array
from ..models import CaptioningDetector
from ..preparation.options import ScanOptions
from ..preparation.prepared_scan import PreparedScan, prepare
from ..preparation.tiles import merge_objects
from ..pretrained.releases import DEFAULT_RELEASE, PathLike, read_weights
from ..visualization import CaptionVisualizer
from .loading import model_with
from .scan_results import output_name, to_record

Source = PathLike | np.ndarray
Inputs = Source | dict[str, Source] | Sequence[Source | dict[str, Source]]


class Vote2CapInferencer(Base3DInferencer):
    """Finds and describes the objects in scans.

    Args:
        model: Beside `weights`, a config that builds the model, with parts of yours or the
            toolbox's. The weights must fit it. Alone, it stands for `weights`.
        weights: A released model's name, or a checkpoint. The default is the best released model
            for plain scans.
        vocabulary: The file that belongs to a checkpoint in the authors' format.
    """

    preprocess_kwargs = {field.name for field in fields(ScanOptions)}  # noqa: RUF012
    visualize_kwargs = {  # noqa: RUF012
        *("return_vis", "show", "wait_time", "draw_pred", "pred_score_thr"),
        *("img_out_dir", "no_save_vis"),
    }
    postprocess_kwargs = {"print_result", "pred_out_dir", "no_save_pred"}  # noqa: RUF012

    def __init__(
        self,
        model: PathLike | Config | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
        vocabulary: PathLike | None = None,
        show_progress: bool = True,
    ) -> None:
        if not weights:
            if isinstance(model, Config):
                raise InputError("a config holds no weights. Name a checkpoint as `weights`.")
            model, weights = None, model or DEFAULT_RELEASE
        self._config = model if model is None or isinstance(model, Config) else read_config(model)
        self.vocabulary = vocabulary
        super().__init__(weights=weights, device=device or get_device())
        self.show_progress = show_progress

    def __call__(
        self, inputs: Inputs, batch_size: int = 1, return_datasamples: bool = False, **kwargs: Any
    ) -> dict[str, list]:
        """Caption files, folders, arrays [N, 3 or more], or `dict(points=...)` of any of them.

        Args:
            batch_size: How many tiles of a large scan reach the model at once.
            return_datasamples: Give `Det3DDataSample`s, in the model's frame, in place of the
                dicts of `pred2dict`.
            kwargs: `out_dir`, the fields of `ScanOptions`, and mmdet3d's options for drawing
                and saving.

        Returns:
            "predictions", one per scan, and with `return_vis` their pictures in "visualization".
        """
        out_dir = kwargs.get("out_dir")
        scan_options, _, drawing, saving = self._dispatch_kwargs(**kwargs)
        options, sources = ScanOptions(**scan_options), list_scans(inputs)
        results: dict[str, list] = {"predictions": [], "visualization": []}
        quiet = not self.show_progress or len(sources) < 2
        for source in tqdm(sources, unit="scan", disable=quiet):
            scan = self._prepare(source, options)
            sample = self._predict(scan, batch_size)
            sample.set_metainfo(_names(source, out_dir))
            prediction = self.pred2dict(sample, "" if saving.get("no_save_pred") else out_dir)
            if saving.get("print_result"):
                print(prediction)
            results["predictions"].append(sample if return_datasamples else prediction)
            results["visualization"] += self.visualize([scan.room], [sample], **drawing)
        return results

    def pred2dict(
        self, data_sample: Det3DDataSample, pred_out_dir: PathLike | None = ""
    ) -> dict[str, Any]:
        """The JSON file's content, and mmdet3d's keys. All is in the scan's own frame and units.

        `bboxes_3d` enclose the objects' corners: bottom centre, size, and a yaw of 0.
        """
        record = to_record(data_sample, self.model.dataset_meta["classes"])
        if pred_out_dir:
            write_json(Path(pred_out_dir, f"{data_sample.scan_id}.json"), record, indent=1)
        corners = np.reshape([item["corners"] for item in record["objects"]], (-1, 8, 3))
        low, size = corners.min(axis=1), np.ptp(corners, axis=1)
        return dict(
            record,
            labels_3d=data_sample.pred_instances_3d.labels_3d.tolist(),
            scores_3d=[item["score"] for item in record["objects"]],
            captions=[item["caption"] for item in record["objects"]],
            bboxes_3d=np.c_[low + size * [0.5, 0.5, 0], size, np.zeros(len(size))].tolist(),
            box_type_3d="Depth",
        )

    def visualize(
        self,
        inputs: Sequence[np.ndarray],
        preds: Sequence[Det3DDataSample],
        return_vis: bool = False,
        show: bool = False,
        img_out_dir: PathLike | None = "",
        no_save_vis: bool = False,
        **drawing: Any,
    ) -> list[np.ndarray]:
        """Draw rooms [N, 6] that are in the model's frame."""
        folder = None if no_save_vis else img_out_dir
        if not (folder or show or return_vis):
            return []
        pictures = []
        for points, sample in zip(inputs, preds, strict=True):
            out_file = Path(folder, f"{sample.scan_id}.png") if folder else None
            self.visualizer.add_datasample(
                sample.scan_id, dict(points=points), sample, show=show, out_file=out_file, **drawing
            )
            if return_vis:
                pictures.append(self.visualizer.get_image())
        return pictures

    def _init_model(self, cfg: object, weights: PathLike, device: str) -> CaptioningDetector:
        with checkpoint_errors(weights):
            model = model_with(read_weights(weights, self.vocabulary), device, self._config)
        if "multiview" in model.data_preprocessor.features:
            raise InputError(
                f"{weights}: this model needs multi-view features, which a plain scan lacks. "
                f"Use one that takes colour and normals, such as {DEFAULT_RELEASE}."
            )
        return model

    def _init_pipeline(self, cfg: object) -> Callable:
        load = LoadPointsFromDict(coord_type="DEPTH", load_dim=9, use_dim=9, shift_height=True)
        return Compose([load, PackScan()])

    def _init_collate(self, cfg: object) -> Callable:
        return pseudo_collate

    def _init_visualizer(self, cfg: object) -> CaptionVisualizer:
        visualizer = CaptionVisualizer()
        visualizer.dataset_meta = self.model.dataset_meta
        return visualizer

    def _prepare(self, source: Source, options: ScanOptions) -> PreparedScan:
        expected = self.model.data_preprocessor
        if isinstance(source, np.ndarray):
            name, scan = "the array", scan_from_array(source)
        else:
            name, scan = str(source), read_scan(source, expected.num_points)
        try:
            return prepare(scan, options, expected.num_points, "color" in expected.features)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except MemoryError as error:
            raise InputError(f"{name}: too large for this machine's memory.") from error

    def _predict(self, scan: PreparedScan, batch_size: int) -> Det3DDataSample:
        batches = self.preprocess([dict(points=points) for points in scan.samples], batch_size)
        found = [result.pred_instances_3d for batch in batches for result in self.forward(batch)]
        sample = Det3DDataSample(
            metainfo=dict(frame=scan.frame, point_counts=scan.counts, num_tiles=len(scan.tiles))
        )
        sample.pred_instances_3d = merge_objects(scan.tiles, found)
        return sample


def list_scans(inputs: Inputs) -> list[Source]:
    """The arrays and files that `inputs` names. A folder stands for the scans directly in it."""
    if isinstance(inputs, dict):
        return list_scans(inputs["points"])
    if isinstance(inputs, np.ndarray):
        return [inputs]
    if not isinstance(inputs, str | os.PathLike):
        return [source for item in inputs for source in list_scans(item)]
    path = Path(inputs).expanduser()
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
    if scans := sorted(file for file in files if file.suffix.lower() in SCAN_SUFFIXES):
        return [*scans]
    raise InputError(f"{path}: this folder holds no scans.")


def _names(source: Source, out_dir: PathLike | None) -> dict[str, str | None]:
    if isinstance(source, np.ndarray):
        stem, origin = "scan", None
    else:
        stem, origin = Path(source).stem, str(Path(source).resolve())
    return dict(
        scan_id=output_name(Path(out_dir), stem, origin) if out_dir else stem, source=origin
    )
