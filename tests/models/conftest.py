import pytest
from mmdet3d.registry import DATASETS
from mmengine.registry import init_default_scope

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
