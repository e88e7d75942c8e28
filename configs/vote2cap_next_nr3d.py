_base_ = "vote2cap_next_scanrefer.py"

data_root = "data/nr3d"
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(type="Nr3DDataset"))
