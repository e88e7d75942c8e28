"""Vote2Cap-DETR++: bounded votes, refined queries, and a second stream of queries for captions."""

_base_ = "model.py"

model = dict(
    bbox_head=dict(
        queries=dict(bounded=True),
        decoder=dict(num_refinements=3),
        loss=dict(vote_weights=[10, 10, 10, 60]),
    ),
    caption_head=dict(spatial_clues=True, num_adapters=8),
)
