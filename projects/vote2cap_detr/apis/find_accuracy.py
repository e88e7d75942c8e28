"""How often finding by a description gives the object that it describes."""

from pathlib import Path

import numpy as np
from mmdet3d.structures import Det3DDataSample
from mmengine.config import Config
from tqdm import tqdm

from ..errors import InputError
from ..models.readouts import Readouts
from ..ops.boxes import box_iou, from_depth_boxes
from ..scoring.scoresheet import IOU_THRESHOLDS
from .ranking import match_probabilities
from .split_readouts import read_out_split

WAYS = ("find", "any of the class", "best possible")


def find_accuracy(
    config: Config,
    checkpoint: str | Path,
    split: str = "val",
    oracle: bool = False,
    device: str | None = None,
) -> dict[str, dict[str, float]]:
    """For "all" descriptions, and those whose class has "several" objects in their scan: how many
    there are, and the share for which each of the `WAYS` picks a box above each IoU."""
    samples = read_out_split(_descriptions, config, checkpoint, split, oracle, device)
    rows = [row for sample in tqdm(samples, unit="scan") for row in score_picks(sample)]
    if not rows:
        raise InputError(f"the {split} split has no descriptions to find objects by.")
    names = [f"{way} at {iou}" for iou in IOU_THRESHOLDS for way in WAYS]
    subsets = {"all": [hits for _, hits in rows], "several": [h for many, h in rows if many]}
    return {
        subset: {"descriptions": len(hits), **dict(zip(names, np.mean(hits, 0), strict=True))}
        for subset, hits in subsets.items()
        if hits
    }


def score_picks(sample: Det3DDataSample) -> list[tuple[bool, list[float]]]:
    """For each description: whether its class has several objects, and the picks' chances."""
    truths, found = sample.gt_instances_3d.cpu(), sample.pred_instances_3d
    meant = [index for index, each in enumerate(truths.descriptions) for _ in each]
    if not meant:
        return []
    ious = box_iou(from_depth_boxes(truths.bboxes_3d)[:, None], from_depth_boxes(found.bboxes_3d))
    rows = []
    for index, fits in zip(meant, match_probabilities(found).T, strict=True):
        label = truths.labels_3d[index]
        picks = (
            fits.argsort(descending=True, stable=True)[:1],
            found.labels_3d == label,
            ious[index].argsort()[-1:],
        )
        overlaps = [ious[index, pick] for pick in picks]
        chances = [
            int((each > iou).sum()) / max(len(each), 1)
            for iou in IOU_THRESHOLDS
            for each in overlaps
        ]
        rows.append((bool((truths.labels_3d == label).sum() > 1), chances))
    return rows


def _descriptions(sample: Det3DDataSample) -> Readouts:
    return Readouts(sentences=[s for each in sample.gt_instances_3d.descriptions for s in each])
