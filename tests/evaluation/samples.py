"""Results as the model and the data sets make them, for the metrics' tests."""

import numpy as np
import torch
from mmdet3d.registry import METRICS
from mmdet3d.structures import Det3DDataSample
from mmengine.evaluator import Evaluator
from mmengine.structures import InstanceData

from vote2cap_detr.ops.boxes import to_depth_boxes

CLASSES = ("chair", "table", "sofa")
PYTHON_METRICS = ("CIDEr", "BLEU-4", "ROUGE-L")
WORDS = ["a", "the", "red", "blue", "chair", "table", "near", "."]


def cube(x, length=1.0):
    return [x, 0, 0, length, 1, 1]


def _boxes(boxes):
    return to_depth_boxes(torch.tensor(np.reshape(boxes, (-1, 6)), dtype=torch.float32))


def predicted(boxes, captions=None, scores=None, probs=None, classes=CLASSES):
    """By default sure objects of the first class."""
    probs = np.eye(len(classes))[[0] * len(boxes)] if probs is None else probs
    instances = InstanceData(
        bboxes_3d=_boxes(boxes),
        scores_3d=torch.tensor([1] * len(boxes) if scores is None else scores).float(),
        class_probs=torch.tensor(probs).float(),
    )
    if captions is not None:
        instances.captions = captions
    return instances


def true(boxes, descriptions=None, labels=None):
    """Each object's descriptions are given as sentences."""
    return InstanceData(
        bboxes_3d=_boxes(boxes),
        labels_3d=torch.tensor([0] * len(boxes) if labels is None else labels).long(),
        descriptions=[[s.split(" ") for s in own] for own in descriptions or [[]] * len(boxes)],
    )


def sample(objects, truth, scan_id="scan", labelled=True, proposals=None):
    result = Det3DDataSample(metainfo=dict(scan_id=scan_id, labelled=labelled))
    result.pred_instances_3d, result.gt_instances_3d = objects, truth
    result.pred_proposals_3d = objects if proposals is None else proposals
    return result


def random_samples(seed, scans=4, objects=6, classes=CLASSES):
    """Noisy copies of true boxes, with many tied scores."""
    rng = np.random.default_rng(seed)

    def sentences(count):
        return [" ".join(rng.choice(WORDS, rng.integers(1, 9))) for _ in range(count)]

    def noisy(boxes, count):
        copies = boxes[rng.integers(len(boxes), size=count)] + rng.uniform(-0.2, 0.2, (count, 6))
        scores = rng.choice([0.01, 0.5, 1], count)
        probs = rng.choice([0, 0.25, 0.5], (count, len(classes)))
        return predicted(copies, sentences(count), scores, probs)

    samples = []
    for index in range(scans):
        boxes = rng.uniform([0, 0, 0, 0.5, 0.5, 0.5], [4, 4, 1, 1.5, 1.5, 1.5], (objects, 6))
        descriptions = [sentences(count) for count in [2, *rng.integers(3, size=objects - 1)]]
        truth = true(boxes, descriptions, rng.integers(len(classes), size=objects))
        found = noisy(boxes, rng.integers(1, 2 * objects))
        samples.append(sample(found, truth, f"scan{index}", proposals=noisy(boxes, 3 * objects)))
    return samples


def evaluate(samples, name, classes=CLASSES, **options):
    if name.endswith("CaptionMetric"):
        options.setdefault("metrics", PYTHON_METRICS)
    evaluator = Evaluator(METRICS.build(dict(type=name, **options)))
    evaluator.dataset_meta = dict(classes=classes)
    return evaluator.offline_evaluate(samples, chunk_size=3)
