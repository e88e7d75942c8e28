"""Vis backends, such as W&B or TensorBoard, that see all stages as one run with rising steps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmdet3d.registry import VISBACKENDS
from mmengine.config import Config
from mmengine.dist import is_main_process
from mmengine.visualization import LocalVisBackend, Visualizer

from ..parts import as_list, registered


class StageView:
    """A backend as one stage uses it: after the steps of earlier ones, and without closing it."""

    def __init__(self, backend: Any, offset: int) -> None:
        self.backend, self.offset = backend, offset

    def __getattr__(self, name: str) -> Any:
        return getattr(self.backend, name)

    def add_scalar(self, name: str, value: Any, step: int = 0, **kwargs: Any) -> None:
        self.backend.add_scalar(name, value, self.offset + step, **kwargs)

    def add_scalars(self, values: dict, step: int = 0, *args: Any, **kwargs: Any) -> None:
        counted = {"iter": self.offset + values["iter"]} if "iter" in values else {}
        self.backend.add_scalars(values | counted, self.offset + step, *args, **kwargs)

    def add_image(self, name: str, image: Any, step: int = 0, **kwargs: Any) -> None:
        self.backend.add_image(name, image, self.offset + step, **kwargs)

    def close(self) -> None:
        pass


def leave_out_shared_backends(stage: Config, whole: Config) -> None:
    if shared := _shared(whole):
        stage.visualizer.vis_backends = [each for each in _listed(stage) if each not in shared]


@contextmanager
def shared_backends(config: Config) -> Iterator[dict[str, Any]]:
    """The config's backends by name, but for the local one, which each stage has to itself."""
    backends = {}
    for settings in map(dict, _shared(config) if is_main_process() else ()):
        name = settings.pop("name", None)
        folder = str(Path(config.work_dir, "vis_data").expanduser().resolve())
        backend = VISBACKENDS.build(settings, default_args=dict(save_dir=folder))
        backends[name or type(backend).__name__] = backend
    try:
        for backend in backends.values():
            backend.add_config(config)
        yield backends
    finally:
        for backend in backends.values():
            backend.close()


def attach_backends(visualizer: Visualizer, backends: Mapping[str, Any], offset: int) -> None:
    visualizer._vis_backends |= {name: StageView(each, offset) for name, each in backends.items()}


def _listed(config: Config) -> list[Any]:
    return as_list((config.get("visualizer") or {}).get("vis_backends"))


def _shared(config: Config) -> list[Any]:
    return [
        each
        for each in _listed(config)
        if registered(each.get("type"), VISBACKENDS) is not LocalVisBackend
    ]
