"""Joining an encoder, a box head and a captioner into one of mmdet3d's detectors."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from inspect import signature
from typing import Any, Self

import torch
from mmdet3d.models import Base3DDetector
from mmdet3d.registry import MODELS, TASK_UTILS
from mmdet3d.structures import Det3DDataSample, PointData
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.functional import pad

from ..acceleration.graphs import GraphCache, padded_size
from ..acceleration.heap import keep_freed_memory
from ..checkpoints import contents, fit
from ..checkpoints.init_cfg import Pretrained, take_pretrained
from ..datasets.batch import Annotations
from ..errors import SettingError
from ..ops.box_filters import holds_points
from ..ops.cuda import uses_triton
from ..parts import Free, PartConfig, build_part, checked
from .dcc_head import DCCHead, Prompt
from .given_boxes import given_boxes, objects_at
from .selection import TestSettings, select_proposals
from .structures import Cloud, Clues, Detections, Tokens, objectness_of
from .targets import DetectionTargets

_NOT_STORED = ("train_cfg", "cuda_graphs")
_OBJECT_STEP, _MAX_OBJECTS_AT_ONCE = 64, 512


@MODELS.register_module()
class CaptioningDetector(Base3DDetector):
    """Finds the objects in a scan and, given a `caption_head`, describes each.

    docs/architecture.md states what it asks of its `encoder` and its `bbox_head`.

    Args:
        classes: The names of the labels.
        train_cfg: The config of a training objective, such as `dict(type="MLEObjective")`.
        cuda_graphs: Replay repeated GPU work as CUDA graphs.
    """

    settings: dict[str, Any]  # the config that builds it again, which its checkpoints hold

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Record the arguments here, where a subclass's own are still among them."""
        model = super().__new__(cls)
        positional = list(signature(cls.__init__).parameters)[1:]
        given = {"type": cls, **dict(zip(positional, args, strict=False)), **kwargs}
        model.settings = contents.as_stored({k: given[k] for k in given if k not in _NOT_STORED})
        return model

    @checked
    def __init__(
        self,
        classes: Sequence[str],
        data_preprocessor: PartConfig,
        encoder: PartConfig,
        bbox_head: PartConfig,
        test_cfg: Free[TestSettings],
        caption_head: PartConfig | None = None,
        train_cfg: PartConfig | None = None,
        cuda_graphs: bool = True,
        init_cfg: PartConfig | Sequence[PartConfig] | None = None,
    ) -> None:
        super().__init__(data_preprocessor=dict(data_preprocessor), init_cfg=init_cfg)
        self.settings["classes"] = list(classes)
        self.dataset_meta = {"classes": list(classes)}
        self.test_cfg = ConfigDict(test_cfg)
        self.graphs = GraphCache(uses_triton if cuda_graphs else None)

        self.encoder = build_part(encoder, in_channels=self.data_preprocessor.num_features)
        width = self.encoder.width
        self.bbox_head = build_part(bbox_head, width=width, num_classes=len(classes))
        self.caption_head: DCCHead | None = None
        if caption_head:
            query_width = getattr(self.bbox_head, "query_width", width)
            self.caption_head = build_part(caption_head, width=width, query_width=query_width)
        self._check_fit()

        self._frozen: list[str] = []
        self.objective = build_part(train_cfg, TASK_UTILS, model=self) if train_cfg else None

    def _check_fit(self) -> None:
        """What no part can know alone."""
        tokens, captioner = self.encoder.num_tokens, self.caption_head
        if getattr(self.bbox_head, "num_queries", 0) > tokens:
            raise SettingError(f"num_queries exceeds the encoder's {tokens} tokens.")
        if captioner and captioner.context_size > tokens:
            raise SettingError(f"context_size exceeds the encoder's {tokens} tokens.")
        layers = len(getattr(getattr(self.bbox_head, "decoder", None), "layers", ()))
        if captioner and len(captioner.adapters) not in (0, layers):
            raise SettingError(f"num_adapters must be 0, or the decoder's {layers} layers.")

    @cached_property
    def pretrained(self) -> list[Pretrained]:
        """What the `init_cfg`s have yet to load."""
        return list(take_pretrained(self))

    def init_weights(self) -> None:
        starts, self.pretrained = self.pretrained, []
        super().init_weights()
        for start in starts:
            start.load_into(self)

    def freeze(self, weights: Iterable[nn.Parameter]) -> None:
        """Stop training these. A module that has no others then stays in eval mode."""
        for weight in weights:
            weight.requires_grad_(False)
        learning = {
            name: [each.requires_grad for each in module.parameters()]
            for name, module in self.named_modules()
        }
        self._frozen = [name for name, flags in learning.items() if flags and not any(flags)]
        if "" in self._frozen:
            raise SettingError("every weight is frozen, so there is nothing to train.")

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self._frozen:
            if (module := self.get_submodule(name)).training:
                module.eval()
        return self

    def forward(self, inputs: dict[str, Tensor], *args: Any, **kwargs: Any) -> Any:
        with torch.cuda.device_of(inputs["points"]):  # Triton and graphs use the current GPU
            return super().forward(inputs, *args, **kwargs)

    def extract_feat(self, batch_inputs: dict[str, Any]) -> Tokens:
        """Of the "points", or of their "cloud" if that has been found already."""
        cloud = batch_inputs.get("cloud") or self.encoder.sample_and_group(batch_inputs["points"])
        return self.encoder(cloud)

    def detect(
        self, cloud: Cloud, targets: DetectionTargets | None = None, all_layers: bool = True
    ) -> tuple[Detections, Clues]:
        adapters = self.caption_head.adapters if self.caption_head else None
        extras = {"adapters": adapters} if adapters else {}
        tokens = self.extract_feat({"points": cloud.points, "cloud": cloud})
        detections, clues = self.bbox_head(tokens, cloud.bounds, targets, all_layers, **extras)
        return detections, clues._replace(objectness=objectness_of(detections.logits[-1]))

    def _forward(
        self, batch_inputs: dict[str, Tensor], batch_data_samples: Any = None
    ) -> Detections:
        return self.detect(self.encoder.sample_and_group(batch_inputs["points"]))[0]

    def loss(
        self,
        batch_inputs: dict[str, Tensor],
        batch_data_samples: Sequence[Det3DDataSample] | Annotations,
    ) -> dict[str, Tensor]:
        objective = self.objective or TASK_UTILS.build(dict(type="DetectionObjective", model=self))
        step = objective.prepare(batch_inputs["points"], Annotations.of(batch_data_samples))
        return objective.losses(objective.rollout(step))

    @torch.no_grad()
    def predict(
        self, batch_inputs: dict[str, Tensor], batch_data_samples: list[Det3DDataSample]
    ) -> list[Det3DDataSample]:
        """Give each sample its objects as `pred_instances_3d`, best first and on the CPU.

        `pred_proposals_3d` also holds the less likely survivors of NMS, which count for mAP.
        A sample with `given_boxes` gets those as its objects, in their order, and one with
        `readouts` gets what those ask for.
        """
        keep_freed_memory()
        per_layer = self.test_cfg.get("per_layer", False)
        *found, clues = self.graphs.run(
            self._find_boxes,
            batch_inputs["points"],
            per_layer,
            self.test_cfg["min_points"],
            reads=self,
        )
        by_scan = zip(*(part.cpu().unbind(1) for part in found), strict=True)
        for sample, layers in zip(batch_data_samples, by_scan, strict=True):
            *earlier, proposals = (
                select_proposals(logits, boxes, filled, self.test_cfg)
                for logits, boxes, filled in zip(*layers, strict=True)
            )
            for index, layer_proposals in enumerate(earlier):
                sample.set_field(layer_proposals, f"pred_proposals_3d_layer{index}")
            sample.pred_proposals_3d = proposals
            sample.pred_instances_3d = proposals[proposals.pop("is_object")]
            if (given := given_boxes(sample, self.test_cfg.get("oracle", False))) is not None:
                logits, boxes, filled = (part[-1] for part in layers)
                no_nms = {**self.test_cfg, "nms_iou": torch.inf}
                unsuppressed = select_proposals(logits, boxes, filled, no_nms)
                sample.pred_instances_3d = objects_at(given, unsuppressed)
        if self.caption_head:
            objects = [sample.pred_instances_3d for sample in batch_data_samples]
            self._caption(self.caption_head, objects, clues)
        for scan, sample in enumerate(batch_data_samples):
            if self.test_cfg.get("with_queries"):
                sample.pred_queries_3d = PointData(xyz=clues.positions[scan].cpu())
            if "readouts" in sample:
                sample.readouts.add_to(sample, self.caption_head, clues, scan)
        return batch_data_samples

    def _find_boxes(
        self, points: Tensor, per_layer: bool, min_points: int
    ) -> tuple[Tensor, Tensor, Tensor, Clues]:
        cloud = self.encoder.sample_and_group(points)
        (logits, boxes, *_), clues = self.detect(cloud, all_layers=per_layer)
        filled = torch.stack([holds_points(layer, points[..., :3], min_points) for layer in boxes])
        return logits, boxes, filled, clues

    def _caption(self, head: DCCHead, objects: list[InstanceData], clues: Clues) -> None:
        device, greedy = clues.features.device, self.test_cfg.get("greedy", False)
        queries = torch.cat([found.queries for found in objects])
        scans = torch.repeat_interleave(torch.tensor([len(found) for found in objects]))
        sentences = []
        for start in range(0, len(queries), _MAX_OBJECTS_AT_ONCE):
            chunk = torch.stack([scans, queries])[:, start : start + _MAX_OBJECTS_AT_ONCE]
            count = chunk.shape[1]
            chunk = pad(chunk, (0, padded_size(count, _OBJECT_STEP, device) - count), "replicate")
            prompt = head(clues, *chunk.to(device))
            words = self.graphs.run(self._search, head, prompt, greedy, reads=head)
            sentences += words[:count].tolist()
        captions = (" ".join(head.vocabulary.decode(words)) for words in sentences)
        for found in objects:
            found.captions = [next(captions) for _ in range(len(found))]

    def _search(self, head: DCCHead, prompt: Prompt, greedy: bool) -> Tensor:
        return head.greedy_search(prompt) if greedy else head.beam_search(prompt).words[:, 0]

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self.graphs.clear()  # the weights may move
        return super()._apply(*args, **kwargs)

    def get_extra_state(self) -> Tensor:
        stored = {"format_version": contents.FORMAT_VERSION, "model": self.settings}
        return contents.to_tensor(stored)

    def set_extra_state(self, state: Tensor) -> None:
        """The config decides the settings; `_load_from_state_dict` has checked that they agree."""

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        """All must fit. Training first makes it so, with `warm_start`."""
        self.graphs.clear()  # another vocabulary moves the word embeddings
        saved = contents.under(prefix, state_dict)
        trained_with = contents.read_settings(saved)
        fit.check_classes(trained_with, self.settings)
        fit.check_settings(fit.differences(trained_with, self.settings), lambda part: False)
        if not self.caption_head:
            for name in contents.under("caption_head.", saved):
                del state_dict[f"{prefix}caption_head.{name}"]
        elif words := contents.read_words(saved):
            self.caption_head.set_vocabulary(words)
        else:
            raise contents.NoCaptionerError
        fit.check_weights(contents.under(prefix, state_dict), self.state_dict())
        super()._load_from_state_dict(state_dict, prefix, *args)


@MODELS.register_module()
class Vote2CapDETR(CaptioningDetector):
    """The papers' model: a `MaskedEncoder3DETR`, a `VoteQueryHead` and a `DCCHead`."""
