"""Our own model, for the same time on one CPU core as `paper.py`."""

_base_ = "../vote2cap_next_scanrefer.py"

num_points = 16_384

model = dict(
    data_preprocessor=dict(num_points=num_points),
    encoder=dict(
        num_tokens=[3072, 768, 192],
        widths=[40, 80, 128],
        depths=[1, 1, 1],
        up_depths=[0, 1],
        slots=12,
        reach=1.8,
        dropout=0.0,
    ),
    bbox_head=dict(
        queries=dict(num_queries=128),
        query_width=96,
        num_layers=2,
        layer=dict(member_width=32, dropout=0.0),
    ),
    caption_head=dict(width=64, language_model=dict(dropout=0.0, init_std=0.1)),
)

_base_.stages.pretrain.train_dataloader.dataset.pipeline[2].num_points = num_points
_base_.train_dataloader.dataset.pipeline[2].num_points = num_points
_base_.val_dataloader.dataset.pipeline[2].num_points = num_points
_base_.test_dataloader.dataset.pipeline[2].num_points = num_points

train_dataloader = val_dataloader = test_dataloader = dict(num_workers=0)
train_cfg = dict(val_interval=10**6)  # only at a stage's end, so validation chooses nothing
optim_wrapper = dict(compile=False, optimizer=dict(weight_decay=0.05))
batch = dict(train_dataloader=dict(batch_size=4), auto_scale_lr=dict(base_batch_size=4))
stages = dict(
    pretrain=dict(
        **batch, train_cfg=dict(max_iters=1800), optim_wrapper=dict(optimizer=dict(lr=8e-3))
    ),
    mle=dict(**batch, train_cfg=dict(max_iters=800), optim_wrapper=dict(optimizer=dict(lr=4e-3))),
    scst=dict(train_cfg=dict(max_iters=100), optim_wrapper=dict(optimizer=dict(lr=1e-4))),
)
