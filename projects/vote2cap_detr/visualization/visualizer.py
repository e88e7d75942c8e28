"""mmdet3d's visualizer for captioned scans, without a display or Open3D."""

import tempfile
import webbrowser
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.registry import VISUALIZERS
from mmdet3d.structures import Det3DDataSample
from mmdet3d.visualization import Det3DLocalVisualizer
from mmengine.structures import InstanceData
from PIL import Image

from ..errors import InputError
from ..io.files import atomic_path
from ..ops.boxes import from_depth_boxes
from ..text.cider import CiderD
from .comparison import compare, corpus_cider
from .page import write_page
from .picture import draw_picture
from .scene import Item, Scene, boxes_of, class_color
from .surface import build_surface


@VISUALIZERS.register_module()
class CaptionVisualizer(Det3DLocalVisualizer):
    """Draws a scan with its boxes and captions, as a picture and as a page to explore."""

    # A plain attribute. mmengine's property is None on all ranks but the first.
    dataset_meta: dict | None = None

    def add_datasample(
        self,
        name: str,
        data_input: dict,
        data_sample: Det3DDataSample | None = None,
        draw_gt: bool = True,
        draw_pred: bool = True,
        show: bool = False,
        out_file: str | Path | None = None,
        pred_score_thr: float = 0.0,
        step: int = 0,
        cider: CiderD | None = None,
        **open3d_options: Any,
    ) -> None:
        """Draw one scan. `get_image()` then gives the picture.

        Args:
            name: The page's title, and the picture's name in the backends.
            data_input: Its "points" are [N, >=6]: xyz in metres with z up, then rgb in 0..255.
            data_sample: Objects in the frame of the points.
            show: Open the page in a browser.
            out_file: Write the picture here and the page beside it, not to the backends.
            pred_score_thr: Leave out predictions with a lower score.
            cider: The `corpus_cider` of the scan's split. Without it, the scan is the corpus.
            open3d_options: What mmdet3d passes for its own window, such as `wait_time`. Unused.
        """
        points = np.asarray(data_input["points"])
        if points.ndim != 2 or points.shape[1] < 6 or not len(points):
            raise InputError(f"{name}: points must be [N, >=6] (xyz, rgb), not {points.shape}.")
        if not np.isfinite(points[:, :6]).all():
            raise InputError(f"{name}: some points are not finite.")
        sample = Det3DDataSample() if data_sample is None else data_sample
        classes = (self.dataset_meta or {}).get("classes", ())
        predictions = truths = None
        if draw_pred and "pred_instances_3d" in sample:
            predictions = read_items(sample.pred_instances_3d, classes)
            predictions = [item for item in predictions if (item.score or 0) >= pred_score_thr]
        if draw_gt and "gt_instances_3d" in sample and sample.get("labelled", True):
            truths = read_items(sample.gt_instances_3d, classes)
        if predictions and truths:
            compare(predictions, truths, cider or corpus_cider([x.references for x in truths]))
        surface = build_surface(points, boxes_of((predictions or []) + (truths or [])))
        scene = Scene(name, surface, predictions, truths, split_cider=cider is not None)
        if draw_pred and "pred_queries_3d" in sample:
            scene = replace(scene, queries=sample.pred_queries_3d.xyz.numpy())
        picture = draw_picture(scene, points)
        self.set_image(picture)

        if out_file is not None:
            with atomic_path(out_file) as partial:
                Image.fromarray(picture).save(partial, compress_level=3)
            page = Path(out_file).with_suffix(".html")
        else:
            self.add_image(name, picture, step)
            if not show:
                return
            page = Path(tempfile.mkdtemp(prefix="vote2cap-"), "scan.html")
        write_page(scene, page)
        if show:
            webbrowser.open(page.resolve().as_uri())


def read_items(instances: InstanceData, classes: Sequence[str]) -> list[Item]:
    """The objects of `pred_instances_3d` or `gt_instances_3d`."""
    items = []
    for index, box in enumerate(from_depth_boxes(instances.bboxes_3d).tolist()):
        label = int(instances.labels_3d[index])
        name = classes[label] if label < len(classes) else f"class {label}"
        item = Item(box, name, class_color(label))
        if "scores_3d" in instances:
            item.score = float(instances.scores_3d[index])
        if "captions" in instances:
            item.caption = instances.captions[index].split()
        if "descriptions" in instances:
            item.references = instances.descriptions[index]
            item.caption = item.references[0] if item.references else None
        items.append(item)
    return items
