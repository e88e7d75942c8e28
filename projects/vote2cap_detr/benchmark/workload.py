"""Data and weights for a benchmark that was given none."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate

from ..apis.flops import SCANREFER_WORDS
from ..checkpoints.contents import save_weights
from ..datasets.converters import convert_scanrefer
from ..datasets.converters.store import ScanStore
from ..datasets.prepared import PreparedFolder, read_points
from ..datasets.rooms import generate_rooms
from ..io.vocabulary import read_vocabulary, write_vocabulary
from ..multiview import ImageNetwork
from ..text.vocabulary import Vocabulary

_OBJECTS_FOUND = 35  # a well-furnished ScanNet room


def make_rooms(
    folder: Path, points: int, objects: tuple[int, int], network: ImageNetwork | None
) -> Path:
    """Prepared rooms with as many words, and as many spare points, as ScanRefer has."""
    raw, prepared = folder / "rooms", PreparedFolder(folder / "data")
    vertices = points * 5 // 4
    generate_rooms(raw, train=32, val=32, test=0, points=vertices, objects=objects)
    convert_scanrefer(raw, raw, prepared.root, max_points=vertices)
    if network:
        for path in prepared.points("any").parent.iterdir():
            shape = len(read_points(path)), network.width
            features = np.random.default_rng(0).random(shape, np.float32)
            ScanStore(prepared).write_features(path.stem, features, "random", network.settings)
        convert_scanrefer(raw, raw, prepared.root, max_points=vertices)  # to index them
    words = read_vocabulary(prepared.vocabulary("scanrefer")).words
    fillers = [f"word{number}" for number in range(len(words), SCANREFER_WORDS)]
    write_vocabulary(prepared.vocabulary("scanrefer"), Vocabulary([*words, *fillers]))
    return prepared.root


def make_checkpoint(config: Config, path: Path) -> Path:
    """Untrained weights, whose captions never end early.

    The config gets the `min_objectness` at which they find a usual number of objects.
    """
    dataset = DATASETS.build(config.test_dataloader.dataset)
    detector = _untrained(config)
    detector.caption_head = None
    scores = detector.test_step(pseudo_collate([dataset[0]]))[0].pred_proposals_3d.scores_3d
    config.model.test_cfg.min_objectness = scores[: _OBJECTS_FOUND + 1][-1].item()
    model = _untrained(config)
    model.caption_head.set_vocabulary(dataset.vocabulary())
    save_weights(model, path)
    return path


def _untrained(config: Config) -> Any:
    torch.manual_seed(0)
    return MODELS.build(config.model).eval()
