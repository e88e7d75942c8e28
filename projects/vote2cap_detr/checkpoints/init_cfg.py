"""`init_cfg=dict(type="Pretrained", ...)`, as a warm start. mmengine's own would check nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mmengine.logging import print_log
from torch import nn

from ..compat.checkpoint_loading import read_checkpoint
from ..parts import as_list, is_pretrained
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


def take_pretrained(model: nn.Module) -> Iterator[Pretrained]:
    """Take those entries out of every `init_cfg`. A part's comes after its parent's."""
    module: Any
    for name, module in model.named_modules():
        if entries := as_list(getattr(module, "init_cfg", None)):
            module.init_cfg = [entry for entry in entries if not is_pretrained(entry)]
            for entry in filter(is_pretrained, entries):
                yield Pretrained(name, **{k: entry[k] for k in entry.keys() - {"type", "_delete_"}})
