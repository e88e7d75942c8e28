"""The paper's recipe, on Nr3D's descriptions."""

_base_ = "stages.py"

data_root = "data/nr3d"
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(type="Nr3DDataset"))
