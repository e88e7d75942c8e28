"""Any config at a size that trains in a moment."""

from pathlib import Path

from vote2cap_detr.engine.runners import LOADERS
from vote2cap_detr.io.configs import read_config

ROOT = Path(__file__).parents[1]
NUM_POINTS, NUM_TOKENS, WIDTH = 256, 16, 16


def small_config(name, data_root, work_dir, iterations=2):
    """Sizes shrink. Switches, layer counts, sources, pipelines and rates stay the config's own."""
    config = read_config(name)
    model = config.model
    options = {
        "work_dir": str(work_dir),
        "data_root": str(data_root),
        "model.data_preprocessor.num_points": NUM_POINTS,
        "model.caption_head.max_steps": 6,
        "test_evaluator.1.metrics": ["CIDEr", "ROUGE-L"],  # METEOR takes seconds to start
    }
    options |= SHRINKERS[model.bbox_head.type](model)
    for loader in LOADERS:
        options[f"{loader}.num_workers"] = 0
    for stage in config.stages:
        options[f"stages.{stage}.train_cfg.max_iters"] = iterations
        options[f"stages.{stage}.train_dataloader.batch_size"] = 2
    config.merge_from_dict(options | {"optim_wrapper.compile": False})

    parts = [config, *config.stages.values()]
    for loader in (part.get(name, {}) for part in parts for name in LOADERS):
        dataset = loader.get("dataset", {})
        datasets = [dataset, *dataset.get("datasets", [])]
        for step in (step for each in datasets for step in each.get("pipeline", [])):
            step.update(dict.fromkeys(step.keys() & {"num_points", "min_points"}, NUM_POINTS))
    return config


def small_vote2cap(model):
    context_size = model.caption_head.context_size * NUM_TOKENS // model.encoder.num_tokens[-1]
    pooling = {"model.bbox_head.queries.pooling.widths": [WIDTH]}
    return {
        "model.encoder.num_tokens": (2 * NUM_TOKENS, NUM_TOKENS),
        "model.encoder.tokenizer.widths": [WIDTH],
        "model.encoder.downsampler.widths": [WIDTH],
        "model.bbox_head.queries.num_queries": 12,
        "model.caption_head.context_size": context_size,
        **(pooling if model.bbox_head.queries.pooling else {}),
    }


def small_votenet(model):
    return {
        "model.encoder.num_centres": [2 * NUM_TOKENS, NUM_TOKENS, 8, 4],
        **{f"model.encoder.levels.{level}.widths": [WIDTH] * 2 for level in range(4)},
        "model.encoder.propagation_widths": [[WIDTH]] * 2,
        "model.bbox_head.num_queries": 12,
        "model.bbox_head.pooling.widths": [WIDTH // 2] * 2,
        "model.bbox_head.widths": [WIDTH],
        "model.caption_head.context_size": 4,
    }


def small_next(model):
    return {
        "model.encoder.num_tokens": [2 * NUM_TOKENS, NUM_TOKENS, 4],
        "model.encoder.widths": [WIDTH, WIDTH, 2 * WIDTH],  # the last is wide enough for Muon
        "model.bbox_head.queries.num_queries": 12,
        "model.bbox_head.query_width": WIDTH,
        "model.bbox_head.layer.member_width": WIDTH // 2,
        "model.caption_head.width": 2 * WIDTH,
        "model.caption_head.context_size": 4,
    }


SHRINKERS = dict(VoteQueryHead=small_vote2cap, VoteNetHead=small_votenet, BoxVoteHead=small_next)


def save_config(config, path):
    """Quicker than `Config.dump`, which spends a second on formatting."""
    path.write_text("".join(f"{key} = {value!r}\n" for key, value in config.to_dict().items()))
    return str(path)
