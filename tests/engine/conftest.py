import shutil

import pytest
from mmengine.runner import Runner

from tests.commands import vote2cap, write_config


@pytest.fixture(scope="session")
def config(rooms, tmp_path_factory):
    return write_config(tmp_path_factory.mktemp("config"), rooms)


@pytest.fixture(scope="session")
def whole_run(config, tmp_path_factory):
    """The work directory of a run that nothing disturbed. Do not change it."""
    folder = tmp_path_factory.mktemp("whole run")
    vote2cap("train", config, "--work-dir", folder)
    return folder


@pytest.fixture
def run(whole_run, tmp_path):
    return shutil.copytree(whole_run, tmp_path / "run", ignore=shutil.ignore_patterns("2*"))


@pytest.fixture
def on(monkeypatch):
    """`on("before_train", action)` calls `action(runner)` there, ahead of the hooks."""
    actions = {}
    call_hook = Runner.call_hook

    def call(runner, moment, **kwargs):
        if moment in actions:
            actions[moment](runner)
        call_hook(runner, moment, **kwargs)

    monkeypatch.setattr(Runner, "call_hook", call)
    return actions.__setitem__
