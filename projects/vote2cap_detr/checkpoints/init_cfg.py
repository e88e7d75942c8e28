"""`init_cfg=dict(type="Pretrained", ...)`, as a warm start. mmengine's own would check nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from mmengine.logging import print_log
from mmengine.model import PretrainedInit
from torch import nn

from ..compat.checkpoint_loading import read_checkpoint
from .contents import Weights, checkpoint_errors, under
from .warm_start import warm_start


@dataclass(frozen=True)
class Pretrained:
    """`part` names the module to fill, and `prefix` that module in the checkpoint."""

    part: str
    checkpoint: str
    prefix: str | None = None
    map_location: str = "cpu"

    def read(self) -> Weights:
        content = read_checkpoint(self.checkpoint)
        return content.get("state_dict", content)

    def load_into(self, model: nn.Module) -> None:
        print_log(f"Starting {self.part or 'the model'} from {self.checkpoint}", "current")
        saved, prefix = self.read(), self.prefix
        if prefix is None and not under(f"{self.part}.", saved):
            prefix = ""  # a file of that module alone
        with checkpoint_errors(self.checkpoint):
            model.load_state_dict(warm_start(model, saved, self.part, prefix))

    def beyond(self, loaded: Weights, model: nn.Module) -> list["Pretrained"]:
        """What remains of it, if `loaded` weights take precedence."""
        if self.part:
            return [] if under(f"{self.part}.", loaded) else [self]
        children = (name for name, child in model.named_children() if child.state_dict())
        open_parts = [name for name in children if not under(f"{name}.", loaded)]
        return [replace(self, part=name) for name in open_parts if under(f"{name}.", self.read())]


def take_pretrained(module: Any, name: str = "") -> Iterator[Pretrained]:
    """Take those entries out of every `init_cfg`. As in mmengine, a parent's comes last."""
    for child_name, child in module.named_children():
        yield from take_pretrained(child, f"{name}.{child_name}".removeprefix("."))
    if entries := getattr(module, "init_cfg", None):
        module.init_cfg = []
        for entry in [entries] if isinstance(entries, Mapping) else entries:
            if entry.get("type") in ("Pretrained", PretrainedInit):
                yield Pretrained(name, **{key: entry[key] for key in entry if key != "type"})
            else:
                module.init_cfg.append(entry)
