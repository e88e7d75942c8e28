"""What the log's lines show."""

import re
from typing import Any

import torch
from mmdet3d.registry import LOG_PROCESSORS
from mmengine.runner import LogProcessor

PER_CLASS_KEY = re.compile(r"_A[PR]_\d")


@LOG_PROCESSORS.register_module()
class BriefLogProcessor(LogProcessor):
    """Leaves the per-class scores, which the table above has just shown, out of the line."""

    def get_log_after_epoch(self, *args: Any, **kwargs: Any) -> tuple[dict, str]:
        values, line = super().get_log_after_epoch(*args, **kwargs)
        return values, "  ".join(
            item for item in line.split("  ") if not PER_CLASS_KEY.search(item)
        )

    def _get_max_memory(self, runner: object) -> int:
        """In MiB. mmengine counts live tensors, which leaves out nearly all of a captured step."""
        return torch.cuda.max_memory_reserved() >> 20
