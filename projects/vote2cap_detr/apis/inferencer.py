"""Captioning scans from Python, in the manner of mmdet3d's inferencers."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.apis.inferencers.base_3d_inferencer import Base3DInferencer
from mmdet3d.datasets.transforms import LoadPointsFromDict
from mmdet3d.structures import Det3DDataSample
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from tqdm import tqdm

from ..acceleration.devices import choose_device
from ..checkpoints.contents import checkpoint_errors
from ..datasets.transforms import PackScan
from ..errors import InputError
from ..io.configs import read_config
from ..io.files import PathLike, fingerprint, write_json
from ..io.scans import PointArray, read_scan, scan_files, scan_from_array, scan_name
from ..models import CaptioningDetector
from ..models.readouts import Readouts
from ..multiview import Frames, Projector
from ..preparation.options import ScanOptions
from ..preparation.prepared_scan import PreparedScan, prepare
from ..pretrained.releases import DEFAULT_MULTIVIEW_RELEASE, DEFAULT_RELEASE, read_weights
from ..visualization import CaptionVisualizer
from .features import feature_arrays, write_features
from .loading import model_with
from .ranking import Search, read_searches
from .scan_frames import frames_of, with_features
from .scan_inputs import Inputs, Source, pair_with_boxes
from .scan_objects import predict_scan
from .scan_outputs import ScanOutputs, picture_names
from .scan_results import to_record
from .user_boxes import Boxes, UserBoxes, read_boxes


class Vote2CapInferencer(Base3DInferencer):
    """Finds and describes the objects in scans.

    Args:
        model: Beside `weights`, a config that builds the model, with parts of yours or the
            toolbox's. The weights must fit it. Alone, it stands for `weights`.
        weights: A released model's name, or a checkpoint. The default is the best released model
            for plain scans.
        vocabulary: The file that belongs to a checkpoint in the authors' format.
        image_weights: For a multi-view model, its image network's file. Calls then name `frames`.
    """

    preprocess_kwargs = {field.name for field in fields(ScanOptions)}  # noqa: RUF012
    forward_kwargs = {"boxes", "num_captions", "find", "features"}  # noqa: RUF012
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
        image_weights: PathLike | None = None,
    ) -> None:
        if not weights:
            if isinstance(model, Config):
                raise InputError("a config holds no weights. Name a checkpoint as `weights`.")
            default = DEFAULT_MULTIVIEW_RELEASE if image_weights else DEFAULT_RELEASE
            model, weights = None, model or default
        self._config = model if model is None or isinstance(model, Config) else read_config(model)
        self.vocabulary = vocabulary
        super().__init__(weights=weights, device=choose_device(device))
        self.show_progress = show_progress
        inputs = self.model.data_preprocessor
        if image_weights and not inputs.image_network:
            raise InputError(f"{weights}: takes no multi-view features, so leave out --enet.")
        self._projector: Projector | None = None
        if inputs.image_network:
            self._projector = Projector(inputs.image_network, image_weights, inputs.device)

    def __call__(
        self, inputs: Inputs, batch_size: int = 1, return_datasamples: bool = False, **kwargs: Any
    ) -> dict[str, list]:
        """Caption files, folders, arrays, tensors, `DepthPoints`, or `dict(points=...)` of any.

        A dict may also have `boxes`, which are then captioned in place of those that are found.

        Args:
            batch_size: How many tiles of a large scan reach the model at once.
            return_datasamples: Give `Det3DDataSample`s, in the model's frame, in place of the
                dicts of `pred2dict`.
            kwargs: `out_dir`; `boxes`, `num_captions`, `find` and `features`, which docs/uses.md
                explains; the fields of `ScanOptions`; and mmdet3d's options for drawing and saving.

        Returns:
            "predictions", one per scan, and with `return_vis` their pictures in "visualization".
        """
        out_dir = kwargs.get("out_dir")
        scan_options, uses, drawing, saving = self._dispatch_kwargs(**kwargs)
        options, (readouts, searches) = ScanOptions(**scan_options), self.read_uses(**uses)
        sources = [(s, _boxes_in(s, b)) for s, b in pair_with_boxes(inputs, uses.get("boxes"))]
        results: dict[str, list] = {"predictions": [], "visualization": []}
        quiet = not self.show_progress or len(sources) < 2
        for source, boxes in tqdm(sources, unit="scan", disable=quiet):
            frames = frames_of(source, options, needed=bool(self._projector))
            scan, coverage = self._prepare(source, options), None
            if frames and self._projector:
                scan, coverage = with_features(scan, frames, self._projector, self.show_progress)
            sample = predict_scan(partial(self._run, batch_size), scan, readouts, boxes)
            asked = options, readouts, searches, boxes and boxes.checksum
            names = self._names(source, frames, asked, drawing, out_dir)
            sample.set_metainfo(dict(names, searches=searches, coverage=coverage))
            if out_dir and not drawing.get("no_save_vis"):
                ScanOutputs(Path(out_dir), sample.scan_id).clear_pictures()
            prediction = self.pred2dict(sample, "" if saving.get("no_save_pred") else out_dir)
            if saving.get("print_result"):
                print(prediction)
            results["predictions"].append(sample if return_datasamples else prediction)
            pictures = self.visualize(
                [storey.points for storey in scan.storeys], _by_storey(sample), **drawing
            )
            results["visualization"] += [_stacked(pictures)] if pictures else []
        return results

    def read_uses(
        self,
        num_captions: int = 0,
        find: str | Sequence[str] | None = None,
        features: bool = False,
        **_: Any,
    ) -> tuple[Readouts, list[Search]]:
        """What a call asks of each scan's objects. Refuses what this model cannot give."""
        searches = read_searches(() if find is None else find, self.model.caption_head)
        readouts = Readouts(num_captions, [search.words for search in searches], features)
        readouts.check(self.model.caption_head)
        return readouts, searches

    def has_written(self, source: PathLike, out_dir: PathLike, **kwargs: Any) -> bool:
        """Whether the files of this call are all there, made from the scan as it is now."""
        scan_options, uses, drawing, _ = self._dispatch_kwargs(**kwargs)
        boxes = _boxes_in(source, uses.get("boxes"))
        options = ScanOptions(**scan_options)
        asked = options, *self.read_uses(**uses), boxes and boxes.checksum
        try:
            frames = frames_of(source, options, needed=bool(self._projector))
            names = self._names(source, frames, asked, drawing, out_dir)
        except OSError:  # reading the scan will say why
            return False
        outputs = ScanOutputs(Path(out_dir), names["scan_id"])
        lacks_features = uses.get("features") and not outputs.features.is_file()
        return outputs.are_complete(names["fingerprint"]) and not lacks_features

    def pred2dict(
        self, data_sample: Det3DDataSample, pred_out_dir: PathLike | None = ""
    ) -> dict[str, Any]:
        """The JSON file's content, and mmdet3d's keys. All is in the scan's own frame and units.

        `bboxes_3d` enclose the objects' corners: bottom centre, size, and a yaw of 0.
        """
        classes = self.model.dataset_meta["classes"]
        record, extras = to_record(data_sample, classes), {}
        if "pred_tokens" in data_sample:
            extras["features"] = features = feature_arrays(data_sample, classes)
            if pred_out_dir:
                write_features(
                    ScanOutputs(Path(pred_out_dir), data_sample.scan_id).features, features
                )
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
            **extras,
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
            return model_with(read_weights(weights, self.vocabulary), device, self._config)

    def _init_pipeline(self, cfg: object) -> Callable:
        network = self.model.data_preprocessor.image_network
        width = 9 + (network.width if network else 0)
        load = LoadPointsFromDict("DEPTH", load_dim=width, use_dim=width, shift_height=True)
        return Compose([load, PackScan()])

    def _init_collate(self, cfg: object) -> Callable:
        return pseudo_collate

    def _init_visualizer(self, cfg: object) -> CaptionVisualizer:
        visualizer = CaptionVisualizer()
        visualizer.dataset_meta = self.model.dataset_meta
        return visualizer

    def _prepare(self, source: Source, options: ScanOptions) -> PreparedScan:
        expected = self.model.data_preprocessor
        if isinstance(source, PointArray):
            name, scan = "the array", scan_from_array(source)
        else:
            name, scan = str(source), read_scan(source, expected.num_points)
        try:
            return prepare(scan, options, expected.num_points, "color" in expected.features)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except MemoryError as error:
            raise InputError(f"{name}: too large for this machine's memory.") from error

    def _run(
        self, batch_size: int, clouds: Sequence[np.ndarray], fields: Sequence[dict[str, Any]]
    ) -> list[Det3DDataSample]:
        results, pending = [], iter(fields)
        for batch in self.preprocess([dict(points=points) for points in clouds], batch_size):
            for sample in batch["data_samples"]:
                sample.set_data(next(pending))
            results += self.forward(batch)
        return results

    def _names(
        self,
        source: Source,
        frames: Frames | None,
        asked: tuple,
        drawing: dict,
        out_dir: PathLike | None,
    ) -> dict[str, Any]:
        name, origin, stamp = "scan", None, None
        if not isinstance(source, PointArray):
            path = Path(source)
            name, origin = scan_name(path), str(path.resolve())
            if out_dir:
                drawn = drawing.get("draw_pred", True), float(drawing.get("pred_score_thr", 0))
                files = [*scan_files(path)]
                files += (
                    [*frames.files, self._projector.weights] if frames and self._projector else []
                )
                stamp = fingerprint(self._checksum, asked, drawn, files=files)
        if out_dir:
            name = ScanOutputs.of(Path(out_dir), name, origin).name
        return dict(scan_id=name, source=origin, fingerprint=stamp)

    @cached_property
    def _checksum(self) -> list[int]:
        """Of the model. Its settings and words are among its tensors."""
        return [zlib.crc32(t.numpy(force=True).tobytes()) for t in self.model.state_dict().values()]


def _boxes_in(source: Source, boxes: Boxes | None) -> UserBoxes | None:
    name = None if isinstance(source, PointArray) else scan_name(Path(source))
    return None if boxes is None else read_boxes(boxes).of_scan(name)


def _by_storey(sample: Det3DDataSample) -> list[Det3DDataSample]:
    objects, parts = sample.pred_instances_3d, []
    for number, name in enumerate(picture_names(sample.scan_id, sample.num_storeys)):
        parts.append(Det3DDataSample(metainfo=dict(scan_id=name)))
        parts[-1].pred_instances_3d = objects[objects.storeys == number]
    return parts


def _stacked(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """On white, with the first at the bottom."""
    width = max(picture.shape[1] for picture in pictures)
    padded = (
        np.pad(picture, [(0, 0), (0, width - picture.shape[1]), (0, 0)], constant_values=255)
        for picture in reversed(pictures)
    )
    return np.concatenate([*padded])
