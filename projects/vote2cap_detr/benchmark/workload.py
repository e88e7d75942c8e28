"""Data and weights for a benchmark that was given none."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate

from ..checkpoints.contents import save_weights
from ..datasets.converters import convert_scanrefer
from ..datasets.converters.store import ScanStore
from ..datasets.prepared import PreparedFolder
from ..datasets.rooms import generate_rooms
from ..io.vocabulary import read_vocabulary, write_vocabulary
from ..models import VoteQueryHead
from ..multiview import ImageNetwork
from ..text.vocabulary import Vocabulary

_SCANREFER_WORDS = 3433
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
            shape = len(np.fromfile(path, np.float32)) // 9, network.width
            features = np.random.default_rng(0).random(shape, np.float32)
            ScanStore(prepared).write_features(path.stem, features, "random", network.settings)
        convert_scanrefer(raw, raw, prepared.root, max_points=vertices)  # to index them
    words = read_vocabulary(prepared.vocabulary("scanrefer")).words
    fillers = [f"word{number}" for number in range(len(words), _SCANREFER_WORDS)]
    write_vocabulary(prepared.vocabulary("scanrefer"), Vocabulary([*words, *fillers]))
    return prepared.root


def make_checkpoint(config: Config, path: Path) -> Path:
    """Untrained weights, whose captions never end early. Ours find a usual number of objects."""
    torch.manual_seed(0)
    model = MODELS.build(config.model).eval()
    dataset = DATASETS.build(config.test_dataloader.dataset)
    model.caption_head.set_vocabulary(dataset.vocabulary())
    if isinstance(model.bbox_head, VoteQueryHead):
        _set_objectness(model, dataset[0])
    save_weights(model, path)
    return path


@torch.no_grad()
def _set_objectness(model: Any, scan: dict[str, Any]) -> None:
    captioner, model.caption_head = model.caption_head, None
    data = model.data_preprocessor(pseudo_collate([scan]))
    logits = model(**data, mode="tensor").logits[-1, 0]
    survivors = model(**data, mode="predict")[0].pred_proposals_3d.queries
    margins = (logits[survivors, :-1].amax(1) - logits[survivors, -1]).sort(descending=True).values
    model.bbox_head.class_branch[-1].bias[-1] += margins[min(_OBJECTS_FOUND, len(margins) - 1)]
    model.caption_head = captioner
