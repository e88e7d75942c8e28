"""The VoteNet baseline, with the inputs, the captioner and the time of `paper.py`."""

_base_ = ["paper.py", "../_base_/loss_votenet.py"]

width = 64

model = dict(
    type="CaptioningDetector",
    encoder=dict(
        _delete_=True,
        type="PointNet2Encoder",
        num_centres=[1024, 512, 256, 128],
        levels=[dict(radius=r, slots=16, widths=[32, width]) for r in (0.2, 0.4, 0.8, 1.2)],
        propagation_widths=[[width], [width]],
    ),
    bbox_head=dict(
        _delete_=True,
        type="VoteNetHead",
        num_queries=128,
        pooling=dict(radius=0.3, slots=16, widths=[width, width]),
        widths=[width, width],
        loss=_base_.votenet_loss,
    ),
    test_cfg=dict(separate_objectness=True),
)

stages = dict(
    pretrain=dict(
        train_cfg=dict(max_iters=2700),
        # As mmdet3d trains its VoteNet.
        optim_wrapper=dict(optimizer=dict(lr=8e-3, weight_decay=0.01), clip_grad=dict(max_norm=10)),
    ),
    mle=dict(train_cfg=dict(max_iters=1050)),
)
