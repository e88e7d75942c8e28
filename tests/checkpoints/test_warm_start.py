"""Training starts from whatever fits, and says what does not."""

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet3d.registry import MODELS
from mmengine.registry import init_default_scope

from tests.commands import child_of, refusal, vote2cap, weights
from tests.small_runs import save_config, small_config
from vote2cap_detr.apis import load_model, read_config
from vote2cap_detr.checkpoints.warm_start import warm_start
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.text.vocabulary import Vocabulary

CLASS_ROWS, WORD_ROWS = (
    "bbox_head.class_branch.8.weight",
    "caption_head.language_model.words.weight",
)


@pytest.fixture
def start_of(config, tmp_path, on):
    """Runs a stage for one step, and gives the weights that it began with."""

    def run(*arguments, text="", stage="mle"):
        starts = []
        on("before_train", lambda runner: starts.append(clone(runner.model.state_dict())))
        options = ["--work-dir", tmp_path, "--cfg-options", "train_cfg.max_iters=1"]
        vote2cap("train", child_of(config, tmp_path, text), "--stage", stage, *options, *arguments)
        return starts[0]

    return run


def clone(state):
    return {name: value.clone() for name, value in state.items()}


def kept(start, saved):
    """The parts whose every weight came from the file."""
    parts = {name.partition(".")[0] for name in start} - {"_extra_state"}
    same = {name for name in saved if name in start and saved[name].equal(start[name])}
    return {part for part in parts if {name for name in start if name.startswith(part)} <= same}


def test_a_captioner_learns_to_say_new_words(config, whole_run, other_words, tmp_path, capsys):
    before = load_model(whole_run / "final.pth").caption_head.vocabulary.words
    arguments = ["--data-root", other_words, "--work-dir", tmp_path]
    options = [
        "train_cfg.max_iters=40",
        "train_cfg.val_interval=40",
        "optim_wrapper.optimizer.lr=0.01",
    ]
    start = ["--stage", "mle", "--load-from", whole_run / "final.pth"]
    vote2cap("train", config, *start, *arguments, "--cfg-options", *options)
    output = capsys.readouterr().out
    vote2cap("test", config, tmp_path / "final.pth", *arguments)
    scans = read_json(tmp_path / "predictions.json")["scans"].values()
    assert {text for scan in scans for text in scan["objects"]["captions"]} == {"a hospital gurney"}
    after = load_model(tmp_path / "final.pth").caption_head.vocabulary.words
    assert after == (*before, "gurney", "hospital")
    assert "new words (2): gurney, hospital" in output


def test_classes_are_matched_by_name(start_of, whole_run, rooms, tmp_path, capsys):
    data, classes = shutil.copytree(rooms, tmp_path / "data"), ["cot", "Chair", "bed"]
    for path in [*data.glob("*_train.json"), *data.glob("*_val.json")]:
        index = read_json(path)
        index["metainfo"]["classes"] = classes
        for item in (item for scan in index["data_list"] for item in scan["objects"]):
            item["label"] %= 3
        write_json(path, index)
    arguments = ["--load-from", whole_run / "final.pth", "--data-root", data]
    start = start_of(*arguments, text=f"model = dict(classes={classes})")
    saved = weights(whole_run / "final.pth")
    assert start[CLASS_ROWS][1:].equal(saved[CLASS_ROWS][[2, 1, 18]])
    assert kept(start, saved) == {"encoder", "caption_head"}
    output = capsys.readouterr().out
    assert "new classes (1): cot" in output
    assert "dropped classes (16): bathtub, " in output

    frozen = ["--stage", "scst", "--work-dir", tmp_path / "frozen", *arguments]
    assert "its classes are" in refusal("train", tmp_path / "child.py", *frozen)


names = st.lists(st.sampled_from("abcdef"), min_size=1, unique=True)


@pytest.mark.parametrize("name", ["vote2cap_scanrefer", "votenet_scanrefer"])
@given(classes=st.tuples(names, names), words=st.tuples(names, names))
def test_a_kept_class_or_word_keeps_its_logit(small_models, name, classes, words):
    torch.manual_seed(0)
    old, new = (MODELS.build({**small_models[name], "classes": each}).eval() for each in classes)
    for model, own in zip((old, new), words, strict=True):
        model.caption_head.set_vocabulary(Vocabulary().extended(own))
    new.load_state_dict(warm_start(new, old.state_dict()))

    points = {"points": torch.rand(1, 99, 3 + old.data_preprocessor.num_features)}
    was, now = (model(points, mode="tensor") for model in (old, new))
    for shared in {*classes[0]} & {*classes[1]}:
        first, second = (each.index(shared) for each in classes)
        if name == "votenet_scanrefer":
            for field in ("classes", "size_classes", "size_residuals"):
                before, after = (getattr(each.extras, field) for each in (was, now))
                torch.testing.assert_close(before[:, :, first], after[:, :, second])
        else:
            torch.testing.assert_close(was.logits[..., [first, -1]], now.logits[..., [second, -1]])
    ids = new.caption_head.vocabulary.encode(old.caption_head.vocabulary.words)
    assert new.state_dict()[WORD_ROWS][ids].equal(old.state_dict()[WORD_ROWS])
    assert {*words[1]} <= new.caption_head.vocabulary.ids.keys()


@pytest.fixture(scope="module")
def small_models():
    init_default_scope("mmdet3d")
    return {
        name: small_config(name, "", "").model
        for name in ("vote2cap_scanrefer", "votenet_scanrefer")
    }


def test_new_and_dropped_weights_are_reported(start_of, whole_run, capsys):
    text = """model = dict(
        encoder=dict(radii=[0.16]),
        bbox_head=dict(decoder=dict(num_layers=2)),
    )"""
    saved = weights(whole_run / "final.pth")
    start = start_of("--load-from", whole_run / "final.pth", text=text)
    assert kept(start, saved) == {"encoder", "caption_head"}
    output = capsys.readouterr().out
    assert "Warm start, new: bbox_head.decoder.layers.1\n" in output
    assert "Warm start, dropped: encoder.layers.1\n" in output


def test_a_resized_weight_starts_anew(start_of, whole_run, capsys):
    text = "model = dict(encoder=dict(hidden_width=8))"
    start = start_of("--load-from", whole_run / "final.pth", text=text)
    assert kept(start, weights(whole_run / "final.pth")) == {"bbox_head", "caption_head"}
    assert "resized, so new: encoder.layers.*.feed_forward.0, " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("vote2cap_pp_scanrefer", {}, "bounded votes (++) are False"),
        ("vote2cap_scanrefer_xyz", {}, "input features"),
        (
            "votenet_scanrefer",
            {"model.data_preprocessor.features": ["color", "normal", "height"]},
            "its encoder does not fit",
        ),
    ],
)
def test_a_whole_part_that_does_not_fit_is_refused(
    whole_run, rooms, tmp_path, name, options, cause
):
    config = small_config(name, rooms, tmp_path)
    config.merge_from_dict(options)
    path, final = save_config(config, tmp_path / "other.py"), whole_run / "final.pth"
    by_init_cfg = [
        "--cfg-options",
        "model.init_cfg.type=Pretrained",
        f"model.init_cfg.checkpoint={final}",
    ]
    for start in (["--load-from", final], by_init_cfg):
        message = refusal("train", path, *start)
        assert message.startswith(f"error: {final}: ")
        assert cause in message


@pytest.mark.parametrize(
    ("place", "parts"),
    [("", {"encoder", "bbox_head"}), ("encoder.", {"encoder"})],
)
def test_init_cfg_fills_its_own_part(start_of, whole_run, place, parts):
    final = whole_run / "final.pth"
    options = [
        f"model.{place}init_cfg.type=Pretrained",
        f"model.{place}init_cfg.checkpoint={final}",
    ]
    assert kept(start_of(*options, stage="pretrain"), weights(final)) == parts


def test_init_cfg_takes_a_file_of_one_module_under_a_prefix(start_of, whole_run, tmp_path):
    saved = weights(whole_run / "final.pth")
    theirs = {
        k.replace("encoder.", "backbone."): v for k, v in saved.items() if k.startswith("enc")
    }
    torch.save(theirs, tmp_path / "theirs.pth")
    init_cfg = dict(type="Pretrained", checkpoint=str(tmp_path / "theirs.pth"), prefix="backbone")
    start = start_of(text=f"model = dict(encoder=dict(init_cfg={init_cfg}))", stage="pretrain")
    assert kept(start, saved) == {"encoder"}
    (tmp_path / "theirs.pth").unlink()
    assert "init_cfg" not in load_model(tmp_path / "final.pth").settings["encoder"]


@pytest.mark.parametrize("route", ["init_cfg", "load_from"])
def test_the_captioner_outlasts_pretraining(config, whole_run, other_words, tmp_path, on, route):
    starts = {}
    on(
        "before_train",
        lambda runner: starts.update({runner.cfg.stage: clone(runner.model.state_dict())}),
    )
    final = whole_run / "final.pth"
    init_cfg = f"model = dict(init_cfg=dict(type='Pretrained', checkpoint={str(final)!r}))"
    xavier = "model = dict(caption_head=dict(init_cfg=dict(type='Xavier', layer='Linear')))"
    child = child_of(config, tmp_path, init_cfg if route == "init_cfg" else xavier)
    command = ["train", child, "--work-dir", tmp_path, "--data-root", other_words]
    vote2cap(*command, "--stage", "pretrain", *["--load-from", final] * (route == "load_from"))
    vote2cap(*command, "--resume")
    assert kept(starts["mle"], weights(tmp_path / "pretrain/best.pth")) == {"encoder", "bbox_head"}
    assert starts["mle"][WORD_ROWS][:-2].equal(weights(final)[WORD_ROWS])
    assert kept(starts["scst"], weights(tmp_path / "mle/best.pth")) == {
        "encoder",
        "bbox_head",
        "caption_head",
    }


def test_init_cfg_stands_in_for_the_stage_before(start_of, whole_run):
    final = whole_run / "final.pth"
    start = start_of(
        "model.init_cfg.type=mmengine.Pretrained", f"model.init_cfg.checkpoint={final}"
    )
    assert kept(start, weights(final)) == {"encoder", "bbox_head", "caption_head"}


def test_init_weights_serves_a_model_outside_a_runner(config, whole_run):
    init_cfg = dict(type="Pretrained", checkpoint=str(whole_run / "final.pth"))
    model = MODELS.build({**read_config(config).model, "init_cfg": init_cfg})
    model.init_weights()
    torch.testing.assert_close(
        dict(model.state_dict()), weights(whole_run / "final.pth"), rtol=0, atol=0
    )


@pytest.mark.parametrize(("case", "words"), [("own_classes", "blue bed"), ("own_words", "gurney")])
def test_a_labs_own_data_fine_tunes_scanrefers_model(
    shared, converted_checkpoint, tmp_path, case, words
):
    source, data = shared / "cases/data" / case, tmp_path / "data"
    vote2cap("create-data", "custom", "--data", source, "--out-dir", data, "--workers", 1)
    classes = (source / "classes.txt").read_text().splitlines()
    options = {"model.classes": classes, "model.data_preprocessor.num_points": 4000}
    options |= {
        f"{each}_dataloader.dataset.pipeline.2.num_points": 4000
        for each in ("train", "val", "test")
    }
    options |= {"model.encoder.num_tokens": (128, 128), "model.bbox_head.queries.num_queries": 32}
    options |= {"train_dataloader.batch_size": 1}
    options |= {"train_cfg.max_iters": 50, "optim_wrapper.optimizer.lr": 1e-3}
    options |= {"optim_wrapper.paramwise_cfg.custom_keys.bbox_head.lr_mult": 0.3}
    config = save_config(read_config("vote2cap_custom", options), tmp_path / "own.py")
    start = ["--stage", "mle", "--load-from", converted_checkpoint("v1")]
    vote2cap("train", config, "--data-root", data, "--work-dir", tmp_path, *start)
    vote2cap(
        "caption",
        source / "scans/a.ply",
        "--weights",
        tmp_path / "final.pth",
        "--out-dir",
        tmp_path,
    )
    objects = read_json(tmp_path / "a.json")["objects"]
    assert objects
    assert all(item["label"] in classes and words in item["caption"] for item in objects)
