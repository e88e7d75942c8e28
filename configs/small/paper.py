"""The paper's model, small enough for ScanRefer-sized data within half an hour on a CPU core."""

_base_ = "../vote2cap_scanrefer.py"

width, num_points = 64, 8192

model = dict(
    data_preprocessor=dict(num_points=num_points, color_unit=64),
    encoder=dict(
        num_tokens=(512, 384),
        tokenizer=dict(radius=0.3, slots=16, widths=[32, width]),
        downsampler=dict(radius=0.4, slots=8, widths=[width]),
        radii=[0.4, 0.8, 1.44],
        heads=2,
        hidden_width=width,
        dropout=0.0,
    ),
    bbox_head=dict(
        queries=dict(num_queries=128, pooling=dict(slots=8, widths=[width])),
        decoder=dict(num_layers=3, heads=2, hidden_width=2 * width, dropout=0.0),
        dropout=0.0,
    ),
    caption_head=dict(context_size=32, language_model=dict(dropout=0.0, init_std=0.1)),
)

_base_.train_dataloader.dataset.pipeline[2].num_points = num_points
_base_.val_dataloader.dataset.pipeline[2].num_points = num_points
_base_.test_dataloader.dataset.pipeline[2].num_points = num_points
_base_.stages.pretrain.train_dataloader.dataset.pop("pipeline")  # so short a run needs no crop

train_dataloader = val_dataloader = test_dataloader = dict(num_workers=0)
train_cfg = dict(val_interval=10**6)  # only at a stage's end, so validation chooses nothing
optim_wrapper = dict(compile=False)

warm_up = dict(type="LinearLR", start_factor=0.02, end=50, by_epoch=False)
slower = dict(encoder=dict(lr_mult=0.2), bbox_head=dict(lr_mult=0.2))
stages = dict(
    pretrain=dict(
        train_cfg=dict(max_iters=1800),
        optim_wrapper=dict(optimizer=dict(lr=3e-3)),
        param_scheduler=[warm_up, _base_.cosine],
    ),
    mle=dict(
        train_dataloader=dict(batch_size=4),
        auto_scale_lr=dict(base_batch_size=4),
        train_cfg=dict(max_iters=870),
        optim_wrapper=dict(optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=slower)),
        param_scheduler=[warm_up, _base_.cosine],
    ),
    scst=dict(train_cfg=dict(max_iters=100), optim_wrapper=dict(optimizer=dict(lr=1e-4))),
)
