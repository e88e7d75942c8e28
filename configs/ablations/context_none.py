"""A caption sees its query alone."""

_base_ = "../vote2cap_scanrefer.py"

model = dict(caption_head=dict(context_size=0))
