"""Vote2Cap-DETR as published. Lengths are metres.

The queries, decoder, decoder layer, matcher and loss terms each take a `type` too, and are the
paper's without one. docs/architecture.md lists them.
"""

model = dict(
    type="Vote2CapDETR",
    classes=[
        *("cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf", "picture"),
        *("counter", "desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink"),
        *("bathtub", "others"),
    ],
    data_preprocessor=dict(
        type="ScanPreprocessor", features=["color", "normal", "height"], num_points=40_000
    ),
    encoder=dict(
        type="MaskedEncoder3DETR",
        num_tokens=(2048, 1024),
        tokenizer=dict(radius=0.2, slots=64, widths=[64, 128, 256]),
        downsampler=dict(radius=0.4, slots=32, widths=[256, 256, 256]),
        radii=[0.16, 0.64, 1.44],
        heads=4,
        hidden_width=128,
        dropout=0.1,
    ),
    bbox_head=dict(
        type="VoteQueryHead",
        queries=dict(num_queries=256, pooling=dict(radius=0.3, slots=16, widths=[256, 256, 256])),
        decoder=dict(num_layers=8, heads=4, hidden_width=256, dropout=0.1),
        dropout=0.3,
        loss=dict(
            type="SetLoss",
            giou_weight=10,
            centre_weight=5,
            size_weight=1,
            class_weight=1,
            vote_weights=[10],
            no_object_weight=0.25,
            giou_cost=2,
        ),
    ),
    caption_head=dict(
        type="DCCHead",
        context_size=128,
        language_model=dict(num_layers=2, heads=4, dropout=0.1),
        max_steps=32,
        beam_width=5,
        loss_weight=5,
    ),
    test_cfg=dict(min_points=5, nms_iou=0.25),
)
