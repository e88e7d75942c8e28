from argparse import ArgumentParser, Namespace

import pytest

from tests.commands import child_of
from tests.small_runs import ROOT
from vote2cap_cli._config import add_config_arguments, load_config, parse_options
from vote2cap_detr.compat import config_merging
from vote2cap_detr.datasets.wrappers import unwrapped
from vote2cap_detr.engine.runners import LOADERS, stage_config
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.configs import read_config


def test_an_option_holds_in_every_stage_unless_one_is_named():
    options = {"stages.mle.optim_wrapper.optimizer.lr": 2, "optim_wrapper.optimizer.lr": 1}
    config = read_config("vote2cap_scanrefer", options | {"model.caption_head.beam_width": 3})
    stages = [stage_config(config, name) for name in config.stages]
    assert [stage.optim_wrapper.optimizer.lr for stage in stages] == [1, 2, 1]
    assert stages[0].model.caption_head is None
    assert stages[2].model.caption_head.beam_width == 3


def test_options_keep_the_spaces_inside_their_values():
    options = ["a=my  data/b c", "b=[shower curtain, bed]", "c=( 1, 2.5 )", "d=None"]
    expected = dict(a="my  data/b c", b=["shower curtain", "bed"], c=(1, 2.5), d=None)
    assert parse_options(Namespace(cfg_options=options)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1\nmodel = dict(\n", "SyntaxError.*line 2"),
        ("model = dcit()\n", "NameError.*dcit"),
        ("_base_ = 'absent.py'\n", "absent.py"),
    ],
)
def test_a_broken_config_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=f"mine.py: .*{cause}"):
        read_config(tmp_path / "mine.py")


def test_an_unknown_name_lists_the_packaged_configs():
    with pytest.raises(InputError, match="vote2cap_quickstart"):
        read_config("quickstart")


def roots(config):
    stages = [stage_config(config, name) for name in config.stages]
    return {
        loader: {each.data_root for stage in stages for each in unwrapped(stage[loader].dataset)}
        for loader in LOADERS
    }


@pytest.mark.parametrize("base", ["scanrefer", "nr3d", "quickstart", "custom", "scanrefer_nr3d"])
def test_a_childs_data_root_reaches_every_data_set(tmp_path, base):
    child = child_of(ROOT / f"configs/vote2cap_{base}.py", tmp_path, "data_root = 'my/data'")
    assert roots(read_config(child)) == {loader: {"my/data"} for loader in LOADERS}
    assert roots(read_config(child, {"data_root": "x"})) == {loader: {"x"} for loader in LOADERS}


def test_a_data_sets_own_root_stays_and_a_copy_from_the_base_follows(tmp_path):
    text = """
        data_root = "my/data"
        val_dataloader = dict(dataset=dict(data_root="data/scanrefer"))
        inner = _base_.train_dataloader.dataset
        train_dataloader = dict(
            dataset=dict(_delete_=True, type="RepeatDataset", times=2, dataset=inner)
        )
    """
    config = read_config(child_of(ROOT / "configs/vote2cap_scanrefer.py", tmp_path, text))
    assert [*roots(config).values()] == [{"my/data"}, {"data/scanrefer"}, {"my/data"}]


def test_a_helper_variable_that_would_change_nothing_is_refused(tmp_path):
    base = ROOT / "configs/vote2cap_scanrefer.py"
    with pytest.raises(InputError, match=r"sets train_pipeline, but .*\.py has already copied it"):
        read_config(child_of(base, tmp_path, "train_pipeline = []"))
    used = "train_pipeline = []\ntrain_dataloader = dict(dataset=dict(pipeline=train_pipeline))"
    assert read_config(child_of(base, tmp_path, used)).train_dataloader.dataset.pipeline == []


@pytest.mark.parametrize(
    ("text", "options"), [("val_dataloader = None", []), ("", ["val_dataloader=None"])]
)
def test_the_data_root_flag_passes_over_a_removed_loader(tmp_path, text, options):
    child = child_of(ROOT / "configs/vote2cap_scanrefer.py", tmp_path, text)
    add_config_arguments(parser := ArgumentParser())
    args = parser.parse_args([str(child), "--data-root", "x"])
    args.cfg_options = options
    config = load_config(args)
    assert config.val_dataloader is None
    assert config.train_dataloader.dataset.data_root == "x"


def test_data_root_works_without_stages_and_is_refused_on_the_base(tmp_path):
    config = read_config(
        child_of(ROOT / "configs/_base_/scanrefer.py", tmp_path, "data_root = 'a'")
    )
    assert {config[loader].dataset.data_root for loader in LOADERS} == {"a"}
    with pytest.raises(InputError, match="Leave out `_base_"):
        read_config(child_of(ROOT / "configs/vote2cap_nr3d.py", tmp_path, "_base_.data_root = 'a'"))


def test_a_stages_delete_also_clears_the_top_level(tmp_path):
    text = """
        stages = dict(mle=dict(optim_wrapper=dict(_delete_=True, optimizer=dict(type="SGD", lr=1))))
        model = dict(bbox_head=dict(decoder=dict(layer=dict(_delete_=True, type="DecoderLayer"))))
    """
    child = child_of(ROOT / "configs/vote2cap_scanrefer.py", tmp_path, text)
    stage = stage_config(read_config(child, {"optim_wrapper.accumulative_counts": 2}), "mle")
    assert stage.optim_wrapper == dict(optimizer=dict(type="SGD", lr=1), accumulative_counts=2)
    assert stage.model.bbox_head.decoder.layer == dict(type="DecoderLayer")


def test_a_top_level_that_a_bases_stage_outranks_is_pointed_out(tmp_path, monkeypatch):
    messages = []
    monkeypatch.setattr(config_merging, "print_log", lambda text, *_: messages.append(text))
    for shipped in ROOT.glob("configs/**/*.py"):
        read_config(shipped)
    assert messages == []
    text = """
        optim_wrapper = dict(optimizer=dict(lr=1e-6))
        stages = dict(pretrain=dict(optim_wrapper=dict(optimizer=dict(lr=1))))
    """
    read_config(child_of(ROOT / "configs/vote2cap_scanrefer.py", tmp_path, text))
    [message] = messages
    assert message.endswith("set stages.mle.optim_wrapper.optimizer.lr.")
