"""Queries move to their votes, but start from zeros."""

_base_ = "../vote2cap_scanrefer.py"

model = dict(bbox_head=dict(queries=dict(pooling=None)))
