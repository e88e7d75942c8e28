"""Vote2Cap-DETR++ at the size of `paper.py`, and for the same time."""

_base_ = "paper.py"

model = dict(
    bbox_head=dict(
        queries=dict(bounded=True),
        decoder=dict(num_refinements=2, refinement_dropout=0.0),
        loss=dict(vote_weights=[10, 10, 60]),
    ),
    caption_head=dict(spatial_clues=True, num_adapters=3, adapter_dropout=0.0),
)
