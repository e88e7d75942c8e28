"""The paper's model and stages, small enough to learn generated rooms in minutes on a CPU."""

_base_ = "vote2cap_scanrefer.py"

width, num_points = 64, 2048

model = dict(
    # At the usual scale, pretraining leaves so narrow a network blind to colour.
    data_preprocessor=dict(num_points=num_points, color_unit=48),
    encoder=dict(
        num_tokens=(160, 128),
        tokenizer=dict(radius=0.4, slots=16, widths=[32, width]),
        downsampler=dict(radius=0.5, slots=4, widths=[width]),
        radii=[0.8, 1.4],
        heads=2,
        hidden_width=width,
        dropout=0.0,
    ),
    bbox_head=dict(
        queries=dict(num_queries=48, pooling=dict(radius=0.4, slots=8, widths=[width])),
        decoder=dict(num_layers=2, heads=2, hidden_width=2 * width, dropout=0.0),
        dropout=0.0,
    ),
    caption_head=dict(
        context_size=24,
        language_model=dict(dropout=0.0, init_std=0.15),
        max_steps=20,
        loss_weight=150,  # at 40, some seeds lose colour before the captioner reads it
    ),
)

_base_.train_dataloader.dataset.pipeline[2].num_points = num_points
_base_.val_dataloader.dataset.pipeline[2].num_points = num_points
_base_.test_dataloader.dataset.pipeline[2].num_points = num_points
_base_.stages.pretrain.train_dataloader.dataset.pop("pipeline")  # rooms this small need no crop

data_root = "work_dirs/quickstart/data"
# Validation rooms choose the checkpoints, so the score comes from others.
test_dataloader = dict(dataset=dict(split="test"))

warm_up = dict(type="LinearLR", start_factor=0.02, end=50, by_epoch=False)
# The detector learns on during MLE, since it had no use for colour until then.
slower = dict(encoder=dict(lr_mult=0.5), bbox_head=dict(lr_mult=0.5))
optim_wrapper = dict(compile=False)  # compiling would take longer than the training
stages = dict(
    pretrain=dict(
        train_cfg=dict(max_iters=1000, val_interval=500),
        optim_wrapper=dict(optimizer=dict(lr=3e-3)),
        param_scheduler=[warm_up, _base_.cosine],
    ),
    mle=dict(
        train_cfg=dict(max_iters=2000, val_interval=500),
        optim_wrapper=dict(optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=slower)),
        param_scheduler=[warm_up, _base_.cosine],
    ),
    scst=dict(
        train_dataloader=dict(batch_size=4),
        train_cfg=dict(max_iters=150, val_interval=50),
        optim_wrapper=dict(optimizer=dict(lr=5e-5)),
    ),
)
default_hooks = dict(
    logger=dict(interval=100), checkpoint=dict(interval=500), visualization=dict(max_scans=3)
)
