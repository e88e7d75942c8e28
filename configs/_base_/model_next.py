"""Our own model: a pyramid of tokens that vote whole boxes. Lengths are metres."""

_base_ = "model.py"

model = dict(
    data_preprocessor=dict(color_unit=64),
    encoder=dict(
        _delete_=True,
        type="PyramidEncoder",
        num_tokens=[4096, 1024, 256],
        widths=[96, 192, 256],
        depths=[1, 2, 2],
        up_depths=[1, 1],
        slots=16,
        reach=2.0,
        floor_spacing=2.5,
        dropout=0.1,
    ),
    bbox_head=dict(
        _delete_=True,
        type="BoxVoteHead",
        queries=dict(num_queries=256, separation=0.2, radius=0.3, slots=16),
        query_width=256,
        num_layers=3,
        layer=dict(member_width=96, heads=4, dropout=0.1),
        loss=dict(
            type="MatchedLoss",
            terms=dict(
                votes=dict(type="BoxVoteTerm", box_weight=6, balance=0.8, iou_share=0.7),
                queries=dict(
                    type="BoxQueryTerm",
                    box_weight=6,
                    unmatched_weight=0.5,
                    objectness_weight=2,
                    no_object_weight=0.5,
                ),
            ),
        ),
    ),
    caption_head=dict(type="NeighbourHead", width=256, context_size=12),
    test_cfg=dict(separate_objectness=True, min_objectness=0.2),
)
