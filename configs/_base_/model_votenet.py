"""VoteNet as Scan2Cap trains it, under the paper's captioner. Lengths are metres."""

_base_ = ["model.py", "loss_votenet.py"]

model = dict(
    type="CaptioningDetector",
    data_preprocessor=dict(features=["color", "height"]),
    encoder=dict(
        _delete_=True,
        type="PointNet2Encoder",
        num_centres=[2048, 1024, 512, 256],
        levels=[
            dict(radius=0.2, slots=64, widths=[64, 64, 128]),
            dict(radius=0.4, slots=32, widths=[128, 128, 256]),
            dict(radius=0.8, slots=16, widths=[128, 128, 256]),
            dict(radius=1.2, slots=16, widths=[128, 128, 256]),
        ],
        propagation_widths=[[256, 256], [256, 256]],
    ),
    bbox_head=dict(
        _delete_=True,
        type="VoteNetHead",
        num_queries=256,
        pooling=dict(radius=0.3, slots=16, widths=[128, 128, 128]),
        widths=[128, 128],
        loss=_base_.votenet_loss,
    ),
    test_cfg=dict(separate_objectness=True),
)
