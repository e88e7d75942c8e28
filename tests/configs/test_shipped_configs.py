import csv
import json
import math
import re
import shutil

import numpy as np
import pytest
import yaml
from mmdet3d.registry import MODELS
from mmengine.registry import init_default_scope

from tests.small_runs import ROOT, small_config
from vote2cap_detr.apis.testing import evaluate
from vote2cap_detr.datasets.converters import convert_custom, convert_nr3d, convert_scanrefer
from vote2cap_detr.datasets.prepared import PreparedFolder, read_index
from vote2cap_detr.datasets.rooms import generate_rooms
from vote2cap_detr.datasets.wrappers import unwrapped
from vote2cap_detr.engine import StagedRunner
from vote2cap_detr.engine.runners import LOADERS, stage_config
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import write_json
from vote2cap_detr.multiview import DINOv2

CONFIGS = sorted(
    path.relative_to(ROOT).as_posix()
    for path in ROOT.glob("configs/**/*.py")
    if path.parent.name != "_base_"
)


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The same rooms as each source, alone in a folder, so that no config can read another's."""
    raw, out = tmp_path_factory.mktemp("raw"), tmp_path_factory.mktemp("prepared")
    generate_rooms(raw, train=2, val=1, test=1, points=2000, objects=4, workers=1)
    convert_scanrefer(raw, raw, out / "scanrefer", workers=1)
    folder, own = PreparedFolder(out / "scanrefer"), raw / "own"
    classes = read_config("vote2cap_custom").model.classes
    (own / "scans").mkdir(parents=True)
    (own / "classes.txt").write_text("\n".join(classes))

    boxes, sentences, rng = [], [], np.random.default_rng(0)
    for split in ("train", "val"):
        scans = read_index(folder.index("scanrefer", split))["data_list"]
        (own / f"{split}.txt").write_text("\n".join(scan["scan_id"] for scan in scans))
        for scan in scans:
            name = scan["scan_id"]
            points = np.fromfile(folder.points(name), np.float32).reshape(-1, 9)
            np.save(own / f"scans/{name}.npy", points[:, :6])  # without normals
            for item in scan["objects"]:
                number = item["object_id"]
                boxes.append([name, number, classes[number % len(classes)], *item["box"]])
                sentences += [[name, number, " ".join(words)] for words in item["descriptions"]]
    write_table(own / "objects.csv", "scan_id object_id class x y z size_x size_y size_z", boxes)
    write_table(own / "descriptions.csv", "scan_id object_id description", sentences)
    write_table(raw / "nr3d.csv", "scan_id target_id utterance", sentences)
    convert_custom(own, out / "custom", workers=1)
    convert_nr3d(raw, raw / "nr3d.csv", out / "nr3d", workers=1)
    convert_scanrefer(raw, raw, out / "both", workers=1)
    convert_nr3d(raw, raw / "nr3d.csv", out / "both", workers=1)

    for points in [*out.glob("scanrefer/points/*"), *out.glob("nr3d/points/*")]:
        features = PreparedFolder(points.parents[1]).multiview(points.stem)
        features.parent.mkdir(exist_ok=True)
        rng.random((points.stat().st_size // 36, 128), np.float32).tofile(features)
    for path in shutil.copytree(out / "scanrefer", out / "dinov2").glob("scan*_[tv][ra]*.json"):
        index = read_index(path)
        for scan in index["data_list"]:
            scan["image_network"] = DINOv2().settings
        write_json(path, index)
    return out


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_trains_through_its_stages_and_tests(name, prepared, tmp_path):
    init_default_scope("mmdet3d")
    MODELS.build(read_config(ROOT / name).model)

    source = next((each for each in ("nr3d", "custom", "dinov2") if each in name), "scanrefer")
    source = "both" if "scanrefer_nr3d" in name else source
    config = small_config(ROOT / name, prepared / source, tmp_path, iterations=1)
    config.default_hooks.logger.interval = 1
    metrics = evaluate(config, str(StagedRunner(config).train()))

    for stage, term in {"pretrain": "loss", "mle": "loss_caption", "scst": "reward"}.items():
        [log] = tmp_path.glob(f"{stage}/*/vis_data/scalars.json")
        first_step = json.loads(log.read_text().splitlines()[0])
        assert math.isfinite(first_step["loss"] + first_step[term] + first_step["grad_norm"])
    assert {"mAP_0.25", "mAP_0.50", "CIDEr_0.25", "CIDEr_0.50"} <= metrics.keys()
    predictions = json.loads((tmp_path / "predictions.json").read_text())
    assert predictions["classes"] == list(config.model.classes)


@pytest.mark.parametrize("name", CONFIGS)
def test_every_stage_reads_the_one_data_folder(name):
    config = read_config(ROOT / name)
    stages = [stage_config(config, stage) for stage in config.stages]
    datasets = (stage[loader].dataset for stage in stages for loader in LOADERS)
    assert {each.data_root for dataset in datasets for each in unwrapped(dataset)} == {
        config.data_root
    }


def test_a_detector_serves_another_data_set(prepared, tmp_path):
    first = small_config("vote2cap_pp_scanrefer", prepared / "scanrefer", tmp_path / "first")
    second = small_config("vote2cap_pp_nr3d", prepared / "nr3d", tmp_path / "second")
    second.load_from = str(StagedRunner(first).train(["pretrain"]))
    assert "CIDEr_0.50" in evaluate(second, str(StagedRunner(second).train(["mle"])))


def test_the_metafile_and_the_manual_list_every_config_with_the_same_scores():
    models = yaml.safe_load((ROOT / "configs/metafile.yml").read_text())["Models"]
    assert sorted({model["Config"] for model in models}) == CONFIGS

    manual = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| \[`\S+`\]\(\.\./(configs/\S+)\)(.*)", manual, re.MULTILINE)
    assert sorted({config for config, _ in rows}) == CONFIGS
    in_manual = [(config, float(x)) for config, row in rows for x in re.findall(r"\d\d\.\d\d", row)]
    in_metafile = [
        (model["Config"], score)
        for model in models
        for result in model.get("Results", [])
        for score in result["Metrics"].values()
    ]
    assert sorted(in_manual) == sorted(in_metafile)
