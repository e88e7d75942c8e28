"""Our own model, small enough to learn generated rooms in minutes on two CPU cores."""

_base_ = "vote2cap_next_scanrefer.py"

num_points = 2048

model = dict(
    data_preprocessor=dict(num_points=num_points),
    encoder=dict(
        num_tokens=[256, 64, 16],
        widths=[32, 48, 64],
        depths=[1, 1, 1],
        up_depths=[0, 0],
        slots=12,
        dropout=0.0,
    ),
    bbox_head=dict(
        queries=dict(num_queries=32),
        query_width=64,
        num_layers=1,
        layer=dict(member_width=32, dropout=0.0),
    ),
    caption_head=dict(
        width=64, context_size=6, language_model=dict(dropout=0.0, init_std=0.1), max_steps=20
    ),
    test_cfg=dict(min_objectness=0.3),
)

for loader in (_base_.stages.pretrain.train_dataloader, _base_.train_dataloader):
    loader.dataset.pipeline[2].num_points = num_points
    del loader.dataset.pipeline[4:-1]  # generated rooms have even light and exact surfaces
for loader in (_base_.val_dataloader, _base_.test_dataloader):
    loader.dataset.pipeline[2].num_points = num_points
del loader

data_root = "work_dirs/quickstart/data"
# Validation rooms choose the checkpoints, so the score comes from others.
test_dataloader = dict(dataset=dict(split="test"))

train_cfg = dict(val_interval=500)
optim_wrapper = dict(compile=False)  # compiling would take longer than the training
# The detector learns on during MLE, since it had little use for colour until then.
slower = dict(encoder=dict(lr_mult=0.7), bbox_head=dict(lr_mult=0.7))
stages = dict(
    pretrain=dict(train_cfg=dict(max_iters=200), optim_wrapper=dict(optimizer=dict(lr=1e-2))),
    mle=dict(
        train_cfg=dict(max_iters=1200),
        optim_wrapper=dict(optimizer=dict(lr=8e-3), paramwise_cfg=dict(custom_keys=slower)),
    ),
    scst=dict(train_cfg=dict(max_iters=100), optim_wrapper=dict(optimizer=dict(lr=1e-4))),
)
default_hooks = dict(
    logger=dict(interval=100), checkpoint=dict(interval=500), visualization=dict(max_scans=3)
)
