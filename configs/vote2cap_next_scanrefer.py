"""Our own model, with Muon and more augmentation, in a quarter of the paper's epochs."""

_base_ = ["_base_/model_next.py", "_base_/stages.py", "_base_/runtime.py"]

loading = _base_.train_pipeline[:3]
augmentation = [
    dict(type="RandomShading"),
    dict(type="RandomRoughNormals"),
    dict(type="RandomRipples"),
    dict(type="PackScan"),
]
# Descriptions say "left" and "right", so only pretraining mirrors.
mirrored = [*loading, dict(type="RandomTurnAndScale", mirror=True), *augmentation]
train_dataloader = dict(
    dataset=dict(pipeline=[*loading, dict(type="RandomTurnAndScale"), *augmentation])
)

optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="MuonWithAdamW", weight_decay=0.1),
    clip_grad=dict(max_norm=1),
)
warm_up = dict(type="LinearLR", start_factor=0.01, end=100, by_epoch=False)
decay = dict(type="PolyLR", power=1, by_epoch=False)
slower = dict(encoder=dict(lr_mult=0.2), bbox_head=dict(lr_mult=0.2))
stages = dict(
    pretrain=dict(
        train_dataloader=dict(dataset=dict(pipeline=mirrored)),
        train_cfg=dict(max_epochs=270),
        optim_wrapper=dict(optimizer=dict(lr=3e-3)),
        param_scheduler=[warm_up, decay],
    ),
    mle=dict(
        train_cfg=dict(max_epochs=180),
        optim_wrapper=dict(optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys=slower)),
        param_scheduler=[warm_up, decay],
    ),
    scst=dict(train_cfg=dict(max_epochs=45), optim_wrapper=dict(optimizer=dict(lr=1e-5))),
)
