"""A caption attends to all of the encoder's tokens."""

_base_ = "../vote2cap_scanrefer.py"

model = dict(caption_head=dict(context_size=_base_.model.encoder.num_tokens[-1]))
