import math

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mmdet3d import apis
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample

from vote2cap_detr.apis.loading import load_model
from vote2cap_detr.checkpoints.contents import SETTINGS_KEY, from_tensor, to_tensor
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.datasets.prepared import PreparedFolder
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.configs import leaves, read_config
from vote2cap_detr.io.vocabulary import read_vocabulary


@pytest.fixture
def altered(tiny_checkpoint, tmp_path):
    """The path of a checkpoint with other entries, or with one other dotted setting."""

    def alter(entries=(), key=None, value=None):
        checkpoint = load_from_local(tiny_checkpoint)
        weights = checkpoint["state_dict"]
        if key:
            stored = place = from_tensor(weights[SETTINGS_KEY])
            *path, last = key.split(".")
            for name in path:
                place = place[name]
            place[last] = value
            weights[SETTINGS_KEY] = to_tensor(stored)
        weights.update(entries)
        torch.save(checkpoint, tmp_path / "theirs.pth")
        return tmp_path / "theirs.pth"

    return alter


@pytest.mark.parametrize("with_data", [False, True])
def test_init_model_speaks_the_checkpoints_words(tiny_checkpoint, rooms, tmp_path, with_data):
    options = {"test_dataloader.dataset.data_root": str(rooms if with_data else tmp_path)}
    model = apis.init_model(
        read_config("vote2cap_quickstart", options), str(tiny_checkpoint), "cpu"
    )
    words = set(model.caption_head.vocabulary.words)
    assert words == set(load_model(tiny_checkpoint).caption_head.vocabulary.words)
    assert words != set(read_vocabulary(PreparedFolder(rooms).vocabulary("scanrefer")).words)

    path = min(rooms.glob("points/*.bin"))
    from_array, from_path = (
        apis.inference_detector(model, scan)[0].pred_instances_3d.captions
        for scan in (np.fromfile(path, np.float32).reshape(-1, 9), str(path))
    )
    assert from_array == from_path
    assert set() < set(" ".join(from_array).split()) <= words


def test_a_dotted_type_is_neither_imported_nor_called(altered, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    (tmp_path / "stranger.py").write_text(f"open({str(marker)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    for key in ("model.type", "model.encoder.type", "model.bbox_head.loss.type"):
        with pytest.raises(InputError, match="not a part of this model"):
            load_model(altered(key=key, value="stranger.Model"))
    assert not marker.exists()


def test_none_of_the_toolboxs_modules_is_built(altered):
    packages = {name: kind.__module__ for name, kind in MODELS.module_dict.items()}
    others = {module.partition(".")[0]: name for name, module in packages.items()}
    for name in {name for package, name in others.items() if package.startswith(("mm", "torch"))}:
        with pytest.raises(InputError, match="not a part of this model"):
            load_model(altered(key="model.encoder.type", value=name))


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("format_version", 2, "format version 2"),
        ("model", [], "damaged"),
        ("model.classes", 3, "damaged"),
        ("model.type", ["Vote2CapDETR"], "not a part"),
        ("model.type", "SetLoss", "describe no model"),
        ("model.encoder._scope_", "mmdet", "not a part"),
        ("model.encoder.init_cfg", {"type": "Pretrained", "checkpoint": "s3://b/a"}, "not a part"),
        ("model.train_cfg", {"type": "MLEObjective"}, "not a part"),
        ("model.encoder.depth", 4, "describe no model"),
        ("model.encoder.heads", "four", "heads = 'four': input should be a valid integer"),
        ("model.test_cfg", {}, "test_cfg.min_points: field required"),
        ("model.encoder.hidden_width", 10**12, "past the limit"),
        ("model.encoder.hidden_width", math.nan, "past the limit"),
        ("model.caption_head.max_steps", 10**9, "past the limit"),
        ("model.data_preprocessor.num_points", 10**10, "past the limit"),
        ("model.encoder.tokenizer.widths", [16_000] * 99, "more weights than the file holds"),
        ("model.bbox_head.decoder.num_layers", 16_000, "more weights than the file holds"),
    ],
)
def test_unsound_settings_are_refused(altered, key, value, cause):
    with pytest.raises(InputError, match=f"theirs.pth: .*{cause}"):
        load_model(altered(key=key, value=value))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data(), value=st.sampled_from(["four", None, [], {}, -1, 0, 2.5, 7]))
def test_any_setting_is_refused_or_gives_a_model_that_runs(tiny_checkpoint, altered, data, value):
    stored = from_tensor(load_from_local(tiny_checkpoint)["state_dict"][SETTINGS_KEY])
    keys = {".".join(key for key in path if not key.isdecimal()) for path, _ in leaves(stored)}
    try:
        model = load_model(altered(key=data.draw(st.sampled_from(sorted(keys))), value=value))
    except InputError:
        return
    batch = dict(inputs=dict(points=[torch.rand(300, 10)]), data_samples=[Det3DDataSample()])
    assert model.test_step(batch)[0].pred_proposals_3d.scores_3d.isfinite().all()


def test_a_weight_without_a_place_is_refused(altered):
    with pytest.raises(InputError, match="has unknown 1 weights, such as neck"):
        load_model(altered({"neck.weight": torch.ones(1)}))


NORM = "caption_head.language_model.norm.weight"


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        (SETTINGS_KEY, lambda old: old[:-1], "damaged"),
        (SETTINGS_KEY, lambda old: torch.full([10**5], ord("["), dtype=old.dtype), "damaged"),
        (SETTINGS_KEY, lambda old: "text", "not a whole tensor"),
        (f"caption_head.{SETTINGS_KEY}", lambda old: to_tensor(["a"]), "damaged"),
        (f"caption_head.{SETTINGS_KEY}", lambda old: to_tensor([*from_tensor(old), 1]), "damaged"),
        (NORM, lambda old: old.expand(10**10, -1), "not a whole tensor"),
        (NORM, lambda old: old[1:], "other shapes"),
        (NORM, lambda old: old * math.inf, "not finite"),
    ],
)
def test_unsound_entries_are_refused_with_or_without_a_config(
    tiny_checkpoint, altered, name, spoil, cause
):
    path = altered({name: spoil(load_from_local(tiny_checkpoint)["state_dict"][name])})
    with pytest.raises(InputError, match=f"theirs.pth: .*{cause}"):
        load_model(path)
    with pytest.raises(InputError, match=cause):
        apis.init_model(read_config("vote2cap_quickstart"), str(path), "cpu")
