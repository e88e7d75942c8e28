"""Single training steps, without a runner."""

import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from torch.nn.utils import parameters_to_vector

from vote2cap_detr.datasets import stack_scans
from vote2cap_detr.datasets.sampler import Draw
from vote2cap_detr.engine.runners import stage_config


class Trainer:
    def __init__(self, config, stage, device, lr=0.05, graphs=True, compile=False, amp=False):
        init_default_scope("mmdet3d")
        config = stage_config(config, stage)
        self.dataset = DATASETS.build(config.train_dataloader.dataset)
        torch.manual_seed(0)
        self.model = MODELS.build({**config.model, "cuda_graphs": graphs}).to(device).train()
        self.model.objective.setup(self.dataset)
        config.optim_wrapper.update(cuda_graphs=graphs, compile=compile, amp=amp)
        # Adam would blow the rounding noise in a tiny gradient up to a whole step.
        config.optim_wrapper.optimizer = dict(type="SGD", lr=lr)
        self.wrapper = build_optim_wrapper(self.model, config.optim_wrapper)

    def step(self, number, edit=lambda scans: scans):
        """The terms of one step, and its change to the weights."""
        model, wrapper, dataset = self.model, self.wrapper, self.dataset
        torch.default_generator.manual_seed(number)
        scans = edit([dataset[Draw((number + i) % len(dataset), number)] for i in range(2)])
        data = model.data_preprocessor(stack_scans(scans), training=True)
        prepared = model.objective.prepare(data["inputs"]["points"], data["data_samples"])
        before = parameters_to_vector(model.parameters()).detach()
        with wrapper.optim_context(model):
            terms = wrapper.minimize(
                model, model.objective.losses, model.objective.rollout(prepared)
            )
        return terms, parameters_to_vector(model.parameters()).detach() - before
