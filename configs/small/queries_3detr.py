"""`paper.py` with the queries of 3DETR-m, which stay at their tokens and start from zeros."""

_base_ = "paper.py"

model = dict(
    bbox_head=dict(queries=dict(at_votes=False, pooling=None), loss=dict(vote_weights=[0]))
)
