import pytest
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.registry import init_default_scope

from tests.small_runs import small_config
from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.io.configs import read_config


def first_rows(results):
    results["points"] = results["points"][:40_000]
    results["pts_instance_mask"] = results["pts_instance_mask"][:40_000]
    return results


@pytest.fixture(scope="session")
def dataset(shared, tmp_path_factory):
    """The real scans, as the reference programs saw them."""
    sample, prepared = shared / "data/sample", tmp_path_factory.mktemp("sample")
    vocabulary = shared / "data/meta/ScanRefer_vocabulary.json"
    convert_scanrefer(sample, sample, prepared, vocabulary=vocabulary, workers=1)
    init_default_scope("mmdet3d")
    config = read_config("vote2cap_scanrefer").train_dataloader.dataset
    config.pipeline[2:-1] = [first_rows]
    return DATASETS.build({**config, "data_root": prepared})


@pytest.fixture(params=["vote2cap_pp_scanrefer", "vote2cap_next_scanrefer", "votenet_scanrefer"])
def model_and_scans(request, rooms):
    init_default_scope("mmdet3d")
    torch.manual_seed(0)
    config = small_config(request.param, rooms, "")
    model, dataset = MODELS.build(config.model), DATASETS.build(config.test_dataloader.dataset)
    model.caption_head.set_vocabulary(dataset.vocabulary())
    return model.eval(), [dataset[0], dataset[1]]
