"""For scans without colour or normals. The height above the floor comes from z alone."""

_base_ = "vote2cap_scanrefer.py"

model = dict(data_preprocessor=dict(features=["height"]))
