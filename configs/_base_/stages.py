"""The paper's recipe. Each stage overrides the top level, which describes the final model."""

_base_ = "scanrefer.py"

train_cfg = dict(type="ObjectiveTrainLoop", val_interval=2000)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")

optim_wrapper = dict(
    type="FusedOptimWrapper",
    constructor="MergedGroupsConstructor",
    optimizer=dict(type="AdamW", weight_decay=0.1, fused=True),
    clip_grad=dict(max_norm=0.1),
)
auto_scale_lr = dict(enable=False, base_batch_size=8)

warm_up = dict(type="LinearLR", start_factor=1e-6 / 5e-4, end=9, convert_to_iter_based=True)
cosine = dict(type="CosineAnnealingLR", eta_min=1e-6, by_epoch=False)
crop = dict(type="RandomCuboidCrop", min_points=30_000)

stages = dict(
    pretrain=dict(
        model=dict(caption_head=None, train_cfg=dict(type="DetectionObjective")),
        train_dataloader=dict(
            dataset=dict(
                source="scannet",
                pipeline=[*_base_.train_pipeline[:2], crop, *_base_.train_pipeline[2:]],
            )
        ),
        val_dataloader=dict(dataset=dict(source="scannet")),
        test_dataloader=dict(dataset=dict(source="scannet")),
        val_evaluator=[_base_.detection_metric],
        test_evaluator=[_base_.detection_metric],
        train_cfg=dict(max_epochs=1080),
        optim_wrapper=dict(optimizer=dict(lr=5e-4)),
        param_scheduler=[warm_up, cosine],
        default_hooks=dict(checkpoint=dict(save_best="mAP_0.50")),
    ),
    mle=dict(
        model=dict(train_cfg=dict(type="MLEObjective")),
        train_cfg=dict(max_epochs=720),
        optim_wrapper=dict(
            optimizer=dict(lr=1e-4),
            # The detector starts at the cosine's floor, and so stays there.
            paramwise_cfg=dict(
                custom_keys=dict(encoder=dict(lr_mult=0.01), bbox_head=dict(lr_mult=0.01))
            ),
        ),
        param_scheduler=[cosine],
        default_hooks=dict(checkpoint=dict(save_best="CIDEr_0.50")),
    ),
    scst=dict(
        model=dict(train_cfg=dict(type="SCSTObjective", max_objects=32)),
        train_dataloader=dict(batch_size=2),
        auto_scale_lr=dict(base_batch_size=2),
        train_cfg=dict(max_epochs=180),
        optim_wrapper=dict(optimizer=dict(lr=1e-6)),
        default_hooks=dict(checkpoint=dict(save_best="CIDEr_0.50")),
    ),
)
