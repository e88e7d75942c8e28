"""Predictions made from the truth, by a method whose faults are chosen."""

import numpy as np

from vote2cap_detr.datasets.prepared import read_index
from vote2cap_detr.scoring.predictions import write_predictions
from vote2cap_detr.scoring.results import PredictedBoxes, ScanResult


def simulate_scan(record, num_classes, rng, miss=0.2, shift=0.15, slip=0.3):
    """It misses some objects, shifts boxes by a part of their size, and gets some words wrong."""
    found = [item for item in record["objects"] if rng.random() >= miss]
    boxes = np.array([item["box"] for item in found]).reshape(-1, 6)
    boxes[:, :3] += shift * boxes[:, 3:] * rng.normal(size=(len(found), 3))
    sentences = [(item["descriptions"] or [["a", "thing"]])[0] for item in found]
    captions = [" ".join("the" if rng.random() < slip else w for w in own) for own in sentences]
    class_probs = np.eye(num_classes)[[item["label"] for item in found]]
    objects = PredictedBoxes(boxes, rng.uniform(0.5, 1, len(found)), class_probs, captions)
    return ScanResult(record["scan_id"], objects, objects)


def simulate_run(data_root, folder, seed=0, **faults):
    """Write the `predictions.json` of ScanRefer's validation split into `folder`, and give that."""
    index, rng = read_index(data_root / "scanrefer_val.json"), np.random.default_rng(seed)
    classes = index["metainfo"]["classes"]
    scans = [simulate_scan(record, len(classes), rng, **faults) for record in index["data_list"]]
    write_predictions(folder / "predictions.json", scans, classes, {})
    return folder
