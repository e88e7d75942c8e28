_base_ = "vote2cap_scanrefer_multiview.py"

model = dict(data_preprocessor=dict(image_network=dict(type="DINOv2", width=128)))
