"""VoteNet, small enough to learn the quickstart's generated rooms in minutes on one CPU core."""

_base_ = "votenet_scanrefer.py"

num_points = 2048

model = dict(
    data_preprocessor=dict(num_points=num_points, color_unit=48),
    encoder=dict(
        num_centres=[256, 128, 32, 16],
        levels=[dict(radius=radius, slots=16, widths=[32, 64]) for radius in (0.4, 0.8, 1.2, 1.6)],
        propagation_widths=[[64], [64]],
    ),
    bbox_head=dict(num_queries=48, pooling=dict(widths=[64]), widths=[64]),
    caption_head=dict(
        context_size=24, language_model=dict(dropout=0.0, init_std=0.15), max_steps=20
    ),
)

for loader in (_base_.train_dataloader, _base_.val_dataloader, _base_.test_dataloader):
    loader.dataset.pipeline[2].num_points = num_points
del loader
_base_.stages.pretrain.train_dataloader.dataset.pop("pipeline")  # rooms this small need no crop

data_root = "work_dirs/quickstart/data"
test_dataloader = dict(dataset=dict(split="test"))

stages = dict(
    pretrain=dict(
        train_cfg=dict(max_epochs=48, val_interval=1000),
        param_scheduler=[dict(type="MultiStepLR", milestones=[32, 43], gamma=0.1)],
    ),
    mle=dict(
        train_cfg=dict(max_iters=1000, val_interval=500),
        optim_wrapper=dict(optimizer=dict(lr=3e-3)),
    ),
    scst=dict(train_cfg=dict(max_iters=100)),
)
