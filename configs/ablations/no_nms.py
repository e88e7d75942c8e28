"""Overlapping boxes all stay, since no IoU exceeds 1."""

_base_ = "../vote2cap_scanrefer.py"

model = dict(test_cfg=dict(nms_iou=1.0))
