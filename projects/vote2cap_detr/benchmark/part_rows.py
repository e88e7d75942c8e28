"""Single parts, each beside the library that one would otherwise use."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine.device import get_device
from mmengine.structures import InstanceData
from scipy.spatial import cKDTree

from ..evaluation import AxisAlignedDetectionMetric, DenseCaptionMetric
from ..ops.ball_query import ball_query
from ..ops.boxes import to_depth_boxes
from ..ops.sampling import farthest_point_sample
from ..text.cider import CiderD
from ..text.vocabulary import Sentence
from .timing import Measurement, measure, reset_peak_memory, seconds_of

_SAMPLES, _RADIUS, _SLOTS = 2048, 0.2, 64
_SCANREFER_OBJECTS, _SCANREFER_SCANS, _SCANNET_SCANS = 2068, 141, 312  # in the validation splits


def point_ops(xyz: np.ndarray, repeats: int) -> Iterator[Measurement]:
    points = torch.from_numpy(xyz)[None].to(get_device())
    centres = points[:, farthest_point_sample(points, _SAMPLES)[0]]
    yield measure(
        "farthest point sampling", lambda: farthest_point_sample(points, _SAMPLES), repeats
    )
    if find_spec("fpsample"):
        from fpsample import fps_sampling

        yield measure("  fpsample", lambda: fps_sampling(xyz, _SAMPLES, start_idx=0), repeats)
    yield measure("ball query", lambda: ball_query(points, centres, _RADIUS, _SLOTS), repeats)
    middles = centres[0].cpu().numpy()
    yield measure("  cKDTree", lambda: cKDTree(xyz).query_ball_point(middles, _RADIUS), repeats)


def reward(corpus: list[list[Sentence]], repeats: int) -> Iterator[Measurement]:
    from pycocoevalcap.cider.cider import Cider

    documents = [corpus[index % len(corpus)] for index in range(_SCANREFER_OBJECTS)]
    candidates = [[document[0][:-2]] for document in documents]
    cider = CiderD(documents)
    references, guesses = (
        {index: [" ".join(tokens) for tokens in each] for index, each in enumerate(side)}
        for side in (documents, candidates)
    )
    gap = np.abs(
        Cider().compute_score(references, guesses)[1] - cider.score(candidates, documents).T
    )
    work, note = f"CIDEr-D of {len(documents)} captions", f"differs by {gap.max():.0e}"
    yield measure(work, lambda: cider.score(candidates, documents), repeats, note=note)
    yield measure("  pycocoevalcap", lambda: Cider().compute_score(references, guesses), 3)


def metrics(corpus: list[list[Sentence]], classes: list[str]) -> Iterator[Measurement]:
    """One pass each, at the size of the real validation splits, with random boxes."""
    torch.manual_seed(0)
    works = {
        f"mAP of {_SCANNET_SCANS} scans": (AxisAlignedDetectionMetric(), _SCANNET_SCANS, 30),
        f"caption metrics of {_SCANREFER_OBJECTS} objects, with METEOR": (
            DenseCaptionMetric(),
            _SCANREFER_SCANS,
            None,
        ),
    }
    for work, (metric, scans, objects) in works.items():
        total = scans * objects if objects else _SCANREFER_OBJECTS
        samples = [
            _random_result(f"scan{number}", [corpus[i % len(corpus)] for i in share], len(classes))
            for number, share in enumerate(np.array_split(np.arange(total), scans))
        ]
        metric.dataset_meta = {"classes": classes}
        reset_peak_memory()
        seconds = seconds_of(partial(metric.process, None, samples))
        yield Measurement.of(work, [seconds + seconds_of(partial(metric.evaluate, scans))], 0)


def _random_result(scan_id: str, documents: list[list[Sentence]], classes: int) -> dict:
    count = len(documents)
    boxes = torch.cat([torch.rand(count, 3) * 6, torch.rand(count, 3) + 0.3], dim=1)
    probabilities = torch.randn(4 * count, classes).softmax(1)
    proposals = InstanceData(
        bboxes_3d=to_depth_boxes(boxes.repeat(4, 1) + torch.rand(4 * count, 6) / 6),
        scores_3d=torch.rand(4 * count),
        labels_3d=probabilities.argmax(1),
        class_probs=probabilities,
    )
    sample = Det3DDataSample(metainfo={"scan_id": scan_id, "labelled": True})
    sample.gt_instances_3d = InstanceData(
        bboxes_3d=to_depth_boxes(boxes),
        labels_3d=proposals.labels_3d[:count],
        descriptions=documents,
    )
    sample.pred_proposals_3d, sample.pred_instances_3d = proposals, proposals[:count]
    sample.pred_instances_3d.captions = [
        " ".join(document[0][index] for index in torch.randperm(len(document[0])))
        for document in documents
    ]
    return sample.to_dict()
