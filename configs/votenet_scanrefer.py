"""The VoteNet baseline, with the paper's captioner."""

_base_ = ["_base_/model_votenet.py", "_base_/stages.py", "_base_/runtime.py"]

# The detector learns by the schedule of mmdet3d's VoteNet, whose epoch is five of ours.
stages = dict(
    pretrain=dict(
        train_cfg=dict(max_epochs=180),
        optim_wrapper=dict(optimizer=dict(lr=8e-3, weight_decay=0.01), clip_grad=dict(max_norm=10)),
        param_scheduler=[dict(type="MultiStepLR", milestones=[120, 160], gamma=0.1)],
    )
)
