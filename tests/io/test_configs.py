from argparse import Namespace

import pytest

from vote2cap_cli._config import parse_options
from vote2cap_detr.engine.runners import stage_config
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
