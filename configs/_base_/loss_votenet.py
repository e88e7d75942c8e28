"""VoteNet's loss, at any size of the model. Lengths are metres."""

votenet_loss = dict(
    type="VoteNetLoss",
    near=0.3,
    far=0.6,
    no_object_weight=0.2,
    vote_weight=10,
    objectness=dict(loss_weight=5),
    centre=dict(loss_src_weight=10, loss_dst_weight=10),
    size_class=dict(loss_weight=1),
    size=dict(loss_weight=10),
    semantic=dict(loss_weight=1),
)
