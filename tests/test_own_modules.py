"""A user's own code prints and fails as it would in any program."""

import sys
from textwrap import dedent
from traceback import format_exception

import pytest

from tests.commands import child_of, refusal, vote2cap

MODULE = """
    import torch
    from mmdet3d.registry import HOOKS, MODELS
    from mmengine.hooks import Hook
    from vote2cap_detr.models import DecoderLayer
    {on_import}

    @MODELS.register_module(force=True)
    class OwnLayer(DecoderLayer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            {in_constructor}

    @HOOKS.register_module(force=True)
    class OwnHook(Hook):
        def before_train_iter(self, runner, **_):
            {in_hook}
"""
CONFIG = """
    custom_imports = dict(imports=["vote2cap_detr", "own_module"])
    model = dict(bbox_head=dict(decoder=dict(layer=dict(type="OwnLayer"))))
    custom_hooks = [dict(type="OwnHook")]
"""
PLACES = ("on_import", "in_constructor", "in_hook")


@pytest.fixture
def command(config, tmp_path, monkeypatch):
    def write(**lines):
        text = dedent(MODULE).format(**dict.fromkeys(PLACES, "pass") | lines)
        (tmp_path / "own_module.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        child = child_of(config, tmp_path, CONFIG)
        return ["train", child, "--work-dir", tmp_path, "--stage", "pretrain"]

    yield write
    sys.modules.pop("own_module", None)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("line", ["torch.nn.Linear(width=3)", "open('absent')", "import absent"])
def test_an_exception_shows_its_line(command, place, line):
    with pytest.raises(Exception, match=r"width|absent") as caught:
        vote2cap(*command(**{place: line}))
    assert f"    {line}\n" in "".join(format_exception(caught.value))


def test_a_print_is_seen_and_the_environment_is_not(command, capsys):
    vote2cap(*command(**{place: f"print('from {place}')" for place in PLACES}))
    output = capsys.readouterr().out
    assert all(f"from {place}" in output for place in PLACES)
    assert "System environment" not in output


def test_a_fault_in_the_config_is_still_one_line(command):
    option = "model.bbox_head.decoder.layer.head=2"
    assert "OwnLayer's head = 2: unexpected" in refusal(*command(), "--cfg-options", option)


def test_a_module_that_is_not_found_is_named(config, tmp_path):
    assert "no module own_module" in refusal("train", child_of(config, tmp_path, CONFIG))
