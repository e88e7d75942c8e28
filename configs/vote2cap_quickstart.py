"""The same model and stages, small enough to learn generated rooms in minutes on two CPU cores."""

_base_ = "vote2cap_scanrefer.py"

width, num_points = 64, 2048

model = dict(
    data_preprocessor=dict(num_points=num_points),
    encoder=dict(
        num_tokens=(192, 96),
        tokenizer=dict(radius=0.4, slots=16, widths=[32, 32, width]),
        downsampler=dict(radius=0.8, slots=8, widths=[width, width]),
        radii=[0.6, 1.4],
        heads=2,
        hidden_width=width,
        dropout=0.0,
    ),
    bbox_head=dict(
        queries=dict(num_queries=48, pooling=dict(radius=0.4, slots=8, widths=[width, width])),
        decoder=dict(num_layers=2, heads=2, hidden_width=2 * width, dropout=0.0),
        dropout=0.0,
    ),
    caption_head=dict(context_size=24, language_model=dict(heads=2, dropout=0.0), max_steps=20),
)

_base_.train_dataloader.dataset.pipeline[2].num_points = num_points
_base_.val_dataloader.dataset.pipeline[2].num_points = num_points
_base_.test_dataloader.dataset.pipeline[2].num_points = num_points
_base_.stages.pretrain.train_dataloader.dataset.pop("pipeline")  # rooms this small need no crop

data_root = "work_dirs/quickstart/data"
train_dataloader = dict(dataset=dict(data_root=data_root))
val_dataloader = dict(dataset=dict(data_root=data_root))
# Validation rooms choose the checkpoints, so the score comes from others.
test_dataloader = dict(dataset=dict(data_root=data_root, split="test"))

warm_up = dict(type="LinearLR", start_factor=0.02, end=50, by_epoch=False)
optim_wrapper = dict(compile=False)  # compiling would take longer than the training
stages = dict(
    pretrain=dict(
        train_cfg=dict(max_iters=1000, val_interval=500),
        optim_wrapper=dict(optimizer=dict(lr=3e-3)),
        param_scheduler=[warm_up, _base_.cosine],
    ),
    mle=dict(
        train_cfg=dict(max_iters=1500, val_interval=500),
        # The detector learns on at the full rate: it had no use for colour until now.
        optim_wrapper=dict(optimizer=dict(lr=3e-3), paramwise_cfg=None),
        param_scheduler=[warm_up, _base_.cosine],
    ),
    scst=dict(
        train_dataloader=dict(batch_size=4),
        train_cfg=dict(max_iters=200, val_interval=50),
        optim_wrapper=dict(optimizer=dict(lr=1e-4)),
    ),
)
default_hooks = dict(
    logger=dict(interval=100), checkpoint=dict(interval=500), visualization=dict(max_scans=3)
)
