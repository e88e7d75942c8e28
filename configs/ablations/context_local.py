"""A caption attends to the tokens nearest to its query: the published model."""

_base_ = "../vote2cap_scanrefer.py"
