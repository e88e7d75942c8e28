"""Checkpoints with the names and shapes of the authors' and Scan2Cap's, and made-up values."""

from argparse import Namespace
from itertools import pairwise
from zlib import crc32

import numpy as np
import torch

WIDTH, NUM_WORDS = 256, 50


class Layout(dict):
    """A value depends on its name alone, so that two swapped weights change the outputs."""

    def draw(self, name, *shape, mean=0.0, std=0.1):
        noise = np.random.RandomState(crc32(name.encode())).standard_normal(shape)
        self[name] = torch.from_numpy(mean + std * noise).float()

    def linear(self, name, inputs, outputs, kernel=(), bias=True):
        self.draw(f"{name}.weight", outputs, inputs, *kernel, std=inputs**-0.5)
        if bias:
            self.draw(f"{name}.bias", outputs)

    def gpt_linear(self, name, inputs, outputs):
        self.linear(name, inputs, outputs)
        self[f"{name}.weight"] = self[f"{name}.weight"].T.contiguous()

    def norm(self, name, width=WIDTH):
        self.draw(f"{name}.weight", width, mean=1)
        self.draw(f"{name}.bias", width)

    def batch_norm(self, name, width=WIDTH):
        self.norm(name, width)
        self.draw(f"{name}.running_mean", width)
        self.draw(f"{name}.running_var", width, mean=1)
        self[f"{name}.num_batches_tracked"] = torch.tensor(9)

    def shared_mlp(self, name, *widths):
        for index, (inputs, outputs) in enumerate(pairwise(widths)):
            self.linear(f"{name}.layer{index}.conv", inputs, outputs, (1, 1), bias=False)
            self.batch_norm(f"{name}.layer{index}.bn.bn", outputs)

    def conv_stack(self, name, places, outputs=None, width=WIDTH, bias=False):
        for place in places[:2]:
            self.linear(f"{name}.{place}", width, width, (1,), bias)
            self.batch_norm(f"{name}.{place + 1}", width)
        if outputs:
            self.linear(f"{name}.{places[2]}", width, outputs, (1,))

    def projection(self, name, places=(0, 1, 3), outputs=WIDTH):
        self.linear(f"{name}.{places[0]}", WIDTH, WIDTH)
        self.norm(f"{name}.{places[1]}")
        self.linear(f"{name}.{places[2]}", WIDTH, outputs)

    def transformer_layer(self, name, hidden, *attentions):
        for attention in attentions:
            self.draw(f"{name}.{attention}.in_proj_weight", 3 * WIDTH, WIDTH, std=WIDTH**-0.5)
            self.draw(f"{name}.{attention}.in_proj_bias", 3 * WIDTH)
            self.linear(f"{name}.{attention}.out_proj", WIDTH, WIDTH)
        for number in range(len(attentions) + 1):
            self.norm(f"{name}.norm{number + 1}")
        self.linear(f"{name}.linear1", WIDTH, hidden)
        self.linear(f"{name}.linear2", hidden, WIDTH)


def authors_checkpoint(plus_plus):
    detector, captioner = authors_detector(plus_plus), authors_captioner(plus_plus)
    weights = {f"detector.{name}": value for name, value in detector.items()}
    weights |= {f"captioner.{name}": value for name, value in captioner.items()}
    inputs = Namespace(use_color=True, use_normal=True, use_multiview=False, use_height=True)
    return {"model": weights, "args": inputs}


def authors_detector(plus_plus):
    net = Layout()
    net.shared_mlp("tokenizer.mlp_module", 10, 64, 128, WIDTH)
    for index in range(3):
        net.transformer_layer(f"encoder.layers.{index}", 128, "self_attn")
    for name in ("encoder.interim_downsampling", "vote_query_generator.set_abstraction"):
        net.shared_mlp(f"{name}.mlp_module", 3 + WIDTH, WIDTH, WIDTH, WIDTH)
    net.conv_stack("encoder_to_decoder_projection.layers", (0, 3))
    net.conv_stack("vote_query_generator.FFN_vote", (0, 3, 6), 3 + WIDTH, bias=True)
    net.draw("pos_embedding.gauss_B", 3, WIDTH // 2, std=1)
    for place in (0, 2):
        net.linear(f"query_projection.layers.{place}", WIDTH, WIDTH, (1,))
    for index in range(8):
        net.transformer_layer(f"decoder.layers.{index}", WIDTH, "self_attn", "multihead_attn")
    net.norm("decoder.norm")
    for head, outputs in dict(sem_cls=19, center=3, size=3, angle_cls=1, angle_residual=1).items():
        net.conv_stack(f"mlp_heads.{head}_head.layers", (0, 4, 8), outputs)
    net.draw("criterion.set_prediction_loss.semcls_percls_weights", 19)
    if plus_plus:
        for index in range(3):
            net.projection(f"revoting_module.layer-{index}", (0, 1, 4), 3)
        for index in range(8):
            net.norm(f"interim_proj.{index}.0")
            net.projection(f"interim_proj.{index}", (1, 2, 5))
    return net


def authors_captioner(plus_plus):
    net, gpt = Layout(), "transformer.transformer"
    net.draw(f"{gpt}.wte.weight", NUM_WORDS, WIDTH)
    net["transformer.lm_head.weight"] = net[f"{gpt}.wte.weight"]
    net.draw(f"{gpt}.wpe.weight", 64, WIDTH)
    net.norm(f"{gpt}.ln_f")
    for block in (f"{gpt}.h.0", f"{gpt}.h.1"):
        for name in ("ln_1", "ln_2", "ln_cross_attn"):
            net.norm(f"{block}.{name}")
        for name, inputs, outputs in [
            *(
                ("attn.c_attn", 1, 3),
                ("attn.c_proj", 1, 1),
                ("mlp.c_fc", 1, 4),
                ("mlp.c_proj", 4, 1),
            ),
            *((f"crossattention.{name}", 1, 1) for name in ("q_attn", "c_proj")),
            ("crossattention.c_attn", 1, 2),
        ]:
            net.gpt_linear(f"{block}.{name}", inputs * WIDTH, outputs * WIDTH)
        for attention in ("attn", "crossattention"):
            net[f"{block}.{attention}.bias"] = torch.ones(1, 1, 64, 64, dtype=torch.uint8).tril()
            net[f"{block}.{attention}.masked_bias"] = torch.tensor(-1e4)
    if plus_plus:
        for name in ("tokenB_proj", "pos_proj", "context_projector"):
            net.projection(name)
        net.draw("pos_emb3d.gauss_B", 3, WIDTH // 2, std=1)
    else:
        net.projection("feature_projector")
        for place in (0, 2):
            net.linear(f"context_projector.{place}", WIDTH, WIDTH)
    return net


def scan2cap_votenet():
    net = Layout()
    net.shared_mlp("backbone_net.sa1.mlp_module", 7, 64, 64, 128)
    for level, inputs in ((2, 128), (3, WIDTH), (4, WIDTH)):
        net.shared_mlp(f"backbone_net.sa{level}.mlp_module", 3 + inputs, 128, 128, WIDTH)
    for step in (1, 2):
        net.shared_mlp(f"backbone_net.fp{step}.mlp", 2 * WIDTH, WIDTH, WIDTH)
        net.linear(f"vgen.conv{step}", WIDTH, WIDTH, (1,))
        net.batch_norm(f"vgen.bn{step}")
    net.linear("vgen.conv3", WIDTH, 3 + WIDTH, (1,))
    net.shared_mlp("proposal.vote_aggregation.mlp_module", 3 + WIDTH, 128, 128, 128)
    net.conv_stack("proposal.proposal", (0, 3, 6), 97, width=128)
    return dict(net)
