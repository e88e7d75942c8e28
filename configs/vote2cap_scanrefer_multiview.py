_base_ = "vote2cap_scanrefer.py"

model = dict(data_preprocessor=dict(features=["normal", "multiview", "height"]))
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(multiview=True))
