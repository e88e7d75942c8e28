"""The 3DETR-m baseline: queries stay at their tokens, start from zeros, and nothing votes."""

_base_ = "../vote2cap_scanrefer.py"

model = dict(
    bbox_head=dict(queries=dict(at_votes=False, pooling=None), loss=dict(vote_weights=[0]))
)
