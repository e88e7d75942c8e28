"""The names and layouts of the authors' weights, and ours for them."""

import re
from collections.abc import Iterator, Mapping

from torch import Tensor

FIRST_LAYER = "detector.tokenizer.mlp_module.layer0.conv.weight"
EMBEDDING = "captioner.transformer.transformer.wte.weight"

_UNUSED = re.compile(
    r"detector\.mlp_heads\.angle_|detector\.criterion\."  # boxes here have no angle
    r"|.*\.(attn|crossattention)\.(masked_)?bias$"  # GPT-2's masks
    r"|.*\.wpe\.weight$|.*\.lm_head\.weight$"  # fixed sinusoids; a copy of the embedding
)

# Applied in order, each to the result of those before.
_RENAMES = (
    (r"^detector\.tokenizer", "encoder.tokenizer"),
    (r"^detector\.encoder\.interim_downsampling", "encoder.downsampler"),
    (r"^detector\.encoder\.", "encoder."),
    (r"^detector\.encoder_to_decoder_projection\.layers\.([01])", r"bbox_head.memory.\1"),
    (r"^detector\.encoder_to_decoder_projection\.layers\.4", "bbox_head.memory.5"),
    (r"^detector\.encoder_to_decoder_projection\.layers\.3", "bbox_head.memory.4"),
    (r"^detector\.vote_query_generator", "bbox_head.queries"),
    (r"FFN_vote\.([01])", r"voter.\1"),
    (r"FFN_vote\.3", "voter.4"),
    (r"FFN_vote\.4", "voter.5"),
    (r"FFN_vote\.6", "voter.8"),
    (r"set_abstraction", "pooling"),
    (r"mlp_module\.layer(\d)\.conv", r"linears.\1"),
    (r"mlp_module\.layer(\d)\.bn\.bn", r"norms.\1"),
    (r"^detector\.pos_embedding\.gauss_B", "bbox_head.decoder.fourier.frequencies"),
    (r"^detector\.query_projection\.layers", "bbox_head.decoder.query_embedding"),
    (r"^detector\.revoting_module\.layer-", "bbox_head.decoder.refiners."),
    (r"^detector\.decoder", "bbox_head.decoder"),
    (r"^detector\.mlp_heads\.sem_cls_head\.layers", "bbox_head.class_branch"),
    (r"^detector\.mlp_heads\.center_head\.layers", "bbox_head.centre_branch"),
    (r"^detector\.mlp_heads\.size_head\.layers", "bbox_head.size_branch"),
    (r"^(encoder\..*)\.self_attn", r"\1.attention"),
    (r"^(encoder\..*)\.norm1", r"\1.attention_norm"),
    (r"^(encoder\..*)\.norm2", r"\1.feed_forward_norm"),
    (r"\.(self_attn|attn)\.", ".self_attention."),
    (r"\.(multihead_attn|crossattention)\.", ".cross_attention."),
    (r"\.(norm1|ln_1)\.", ".self_norm."),
    (r"\.(norm2|ln_cross_attn)\.", ".cross_norm."),
    (r"\.(norm3|ln_2)\.", ".feed_forward_norm."),
    (r"\.(linear1|mlp\.c_fc)\.", ".feed_forward.0."),
    (r"\.linear2\.", ".feed_forward.3."),
    (r"\.mlp\.c_proj\.", ".feed_forward.2."),
    (r"\.(out_proj|c_proj)\.", ".out."),
    (r"\.q_attn\.", ".query."),
    (r"^detector\.interim_proj", "caption_head.adapters"),
    (r"^captioner\.transformer\.transformer\.wte", "caption_head.language_model.words"),
    (r"^captioner\.transformer\.transformer\.h\.", "caption_head.language_model.blocks."),
    (r"^captioner\.transformer\.transformer\.ln_f", "caption_head.language_model.norm"),
    (r"^captioner\.(feature_projector|tokenB_proj)", "caption_head.prefix"),
    (r"^captioner\.pos_proj", "caption_head.position_prefix"),
    (r"^captioner\.context_projector", "caption_head.context"),
    (r"^captioner\.pos_emb3d\.gauss_B", "caption_head.fourier.frequencies"),
    (r"^(caption_head\.(prefix|position_prefix|context))\.3", r"\1.4"),
)
_STACKED = re.compile(r"(.*)\.(?:in_proj_|c_attn\.)(weight|bias)")


def translate(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Our state dict for theirs. A name that no rule knows stays as it is."""
    return dict(
        entry
        for name, value in weights.items()
        if not _UNUSED.match(name)
        for entry in _translate_one(name, value)
    )


def _translate_one(name: str, value: Tensor) -> Iterator[tuple[str, Tensor]]:
    if value.ndim > 2:
        value = value.flatten(1)  # a 1×1 convolution
    elif value.ndim == 2 and ".transformer.h." in name:
        value = value.T  # GPT-2 stores (in, out)
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    if stacked := _STACKED.fullmatch(name):
        parts = ("key", "value") if "cross_attention.c_attn" in name else ("query", "key", "value")
        for part, rows in zip(parts, value.chunk(len(parts)), strict=True):
            yield f"{stacked[1]}.{part}.{stacked[2]}", rows
    else:
        yield name, value
