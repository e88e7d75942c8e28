"""Vote2Cap-DETR: points to tokens, tokens to queries, queries to boxes and captions."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from mmdet3d.models import Base3DDetector
from mmdet3d.registry import MODELS, TASK_UTILS
from mmdet3d.structures import Det3DDataSample
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.functional import pad

from ..acceleration.graphs import GraphCache, padded_size
from ..acceleration.heap import keep_freed_memory
from ..datasets.batch import Annotations
from ..errors import SettingError
from ..ops.box_filters import holds_points
from ..parts import checked
from . import stored_settings as stored
from .dcc_head import DCCHead, Prompt
from .objectives import DetectionObjective
from .selection import TestSettings, select_proposals
from .structures import Cloud, Clues, Detections, Tokens
from .vote_query_head import VoteQueryHead

Config = Mapping[str, Any]

_OBJECT_STEP, _MAX_OBJECTS_AT_ONCE = 64, 512


@MODELS.register_module()
class Vote2CapDETR(Base3DDetector):
    """Finds the objects in a scan and, given a `caption_head`, describes each.

    Args:
        classes: The names of the labels.
        train_cfg: The config of a training objective, such as `dict(type="MLEObjective")`.
        cuda_graphs: Replay repeated GPU work as CUDA graphs.
    """

    @checked
    def __init__(
        self,
        classes: Sequence[str],
        data_preprocessor: Config,
        encoder: Config,
        bbox_head: Config,
        test_cfg: TestSettings,
        caption_head: Config | None = None,
        train_cfg: Config | None = None,
        cuda_graphs: bool = True,
    ) -> None:
        super().__init__(data_preprocessor=dict(data_preprocessor))
        self.settings = dict(
            type=type(self).__name__,
            classes=classes,
            data_preprocessor=data_preprocessor,
            encoder=encoder,
            bbox_head=bbox_head,
            caption_head=caption_head,
            test_cfg=test_cfg,
        )
        self.dataset_meta = {"classes": list(classes)}
        self.test_cfg = ConfigDict(test_cfg)
        self.graphs = GraphCache(cuda_graphs)

        self.encoder = _build(encoder, in_channels=self.data_preprocessor.num_features)
        width = self.encoder.width
        self.bbox_head = _build(bbox_head, width=width, num_classes=len(classes))
        self.caption_head: DCCHead | None = None
        if caption_head:
            self.caption_head = _build(caption_head, width=width)
        self._check_fit()

        self.objective: DetectionObjective | None = None
        if train_cfg:
            self.objective = TASK_UTILS.build({**train_cfg, "model": self})
        for part in self._frozen_parts():
            part.requires_grad_(False)

    def _check_fit(self) -> None:
        """What no part can know alone."""
        tokens, captioner = self.encoder.num_tokens, self.caption_head
        if captioner and captioner.context_size > tokens:
            raise SettingError(f"context_size exceeds the encoder's {tokens} tokens.")
        if isinstance(self.bbox_head, VoteQueryHead):
            if self.bbox_head.queries.num_queries > tokens:
                raise SettingError(f"num_queries exceeds the encoder's {tokens} tokens.")
            layers = len(self.bbox_head.decoder.layers)
            if captioner and len(captioner.adapters) not in (0, layers):
                raise SettingError(f"num_adapters must be 0, or the decoder's {layers} layers.")

    def forward(self, inputs: dict[str, Tensor], *args: Any, **kwargs: Any) -> Any:
        with torch.cuda.device_of(inputs["points"]):  # Triton and graphs use the current GPU
            return super().forward(inputs, *args, **kwargs)

    def extract_feat(self, batch_inputs: dict[str, Tensor]) -> Tokens:
        return self.encoder(self.encoder.survey(batch_inputs["points"]))

    def detect(self, cloud: Cloud, all_layers: bool = True) -> tuple[Detections, Clues]:
        adapters = self.caption_head.adapters if self.caption_head else None
        return self.bbox_head(self.encoder(cloud), cloud.bounds, adapters, all_layers)

    def _forward(
        self, batch_inputs: dict[str, Tensor], batch_data_samples: Any = None
    ) -> Detections:
        return self.detect(self.encoder.survey(batch_inputs["points"]))[0]

    def loss(
        self,
        batch_inputs: dict[str, Tensor],
        batch_data_samples: Sequence[Det3DDataSample] | Annotations,
    ) -> dict[str, Tensor]:
        objective = self.objective or DetectionObjective(self)
        annotations = batch_data_samples
        if not isinstance(annotations, Annotations):
            annotations = Annotations.from_samples(annotations)
        step = objective.prepare(batch_inputs["points"], annotations)
        return objective.losses(objective.explore(step))

    @torch.no_grad()
    def predict(
        self, batch_inputs: dict[str, Tensor], batch_data_samples: list[Det3DDataSample]
    ) -> list[Det3DDataSample]:
        """Give each sample its objects as `pred_instances_3d`, best first and on the CPU.

        `pred_proposals_3d` also holds the less likely survivors of NMS, which count for mAP.
        """
        keep_freed_memory()
        per_layer = self.test_cfg.get("per_layer", False)
        *found, clues = self.graphs.run(
            self._find_boxes, batch_inputs["points"], per_layer, self.test_cfg["min_points"]
        )
        by_scan = zip(*(part.cpu().unbind(1) for part in found), strict=True)
        for sample, layers in zip(batch_data_samples, by_scan, strict=True):
            *earlier, proposals = (
                select_proposals(logits, boxes, filled, self.test_cfg["nms_iou"])
                for logits, boxes, filled in zip(*layers, strict=True)
            )
            for index, layer_proposals in enumerate(earlier):
                sample.set_field(layer_proposals, f"pred_proposals_3d_layer{index}")
            sample.pred_proposals_3d = proposals
            sample.pred_instances_3d = proposals[proposals.pop("is_object")]
        if self.caption_head:
            objects = [sample.pred_instances_3d for sample in batch_data_samples]
            self._caption(self.caption_head, objects, clues)
        return batch_data_samples

    def _find_boxes(
        self, points: Tensor, per_layer: bool, min_points: int
    ) -> tuple[Tensor, Tensor, Tensor, Clues]:
        (logits, boxes, _), clues = self.detect(self.encoder.survey(points), per_layer)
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
            words = self.graphs.run(self._search, head, head(clues, *chunk.to(device)), greedy)
            sentences += words[:count].tolist()
        captions = (" ".join(head.vocabulary.decode(words)) for words in sentences)
        for found in objects:
            found.captions = [next(captions) for _ in range(len(found))]

    def _search(self, head: DCCHead, prompt: Prompt, greedy: bool) -> Tensor:
        return head.greedy_search(prompt) if greedy else head.beam_search(prompt).words[:, 0]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self._frozen_parts():
            part.eval()
        return self

    def _frozen_parts(self) -> list[nn.Module]:
        return self.objective.frozen_parts() if self.objective else []

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self.graphs.clear()  # the weights may move
        return super()._apply(*args, **kwargs)

    def get_extra_state(self) -> Tensor:
        return stored.to_tensor({"format_version": stored.FORMAT_VERSION, "model": self.settings})

    def set_extra_state(self, state: Tensor) -> None:
        """The config decides the settings; `_load_from_state_dict` has checked that they agree."""

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        def part(weights: Mapping[str, Tensor], start: str) -> dict[str, Tensor]:
            return {k.removeprefix(start): v for k, v in weights.items() if k.startswith(start)}

        self.graphs.clear()  # another vocabulary moves the word embeddings
        trained_with = stored.read_settings(part(state_dict, prefix))
        parts = self.named_children() if self.objective else ()
        learning = [name for name, each in parts if each not in self._frozen_parts()]
        stored.check_settings(trained_with, self.settings, learning)
        captioner = f"{prefix}caption_head."
        saved = part(state_dict, captioner)
        if not self.caption_head:
            for name in saved:
                del state_dict[captioner + name]
        elif stored.SETTINGS_KEY in saved:
            self.caption_head.set_extra_state(saved[stored.SETTINGS_KEY])
        elif self.objective and self.objective.starts_from_detector:
            state_dict.update(self.caption_head.state_dict(prefix=captioner))
        else:
            raise stored.WrongCheckpointError(
                "holds a detector without a captioner. Test it with --stage pretrain, or train "
                "its captioner with --stage mle."
            )
        stored.check_weights(part(state_dict, prefix), self.state_dict())
        super()._load_from_state_dict(state_dict, prefix, *args)


def _build(config: Config, **derived: int) -> Any:
    return MODELS.build(dict(config), default_args=derived)
