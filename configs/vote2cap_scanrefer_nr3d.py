"""Trains on ScanRefer's and Nr3D's descriptions together, and is scored on ScanRefer's.

Prepare both into one folder.
"""

_base_ = "vote2cap_scanrefer.py"

scanrefer = _base_.train_dataloader.dataset
nr3d = dict(scanrefer, type="Nr3DDataset")
train_dataloader = dict(
    dataset=dict(_delete_=True, type="ConcatDataset", datasets=[scanrefer, nr3d])
)

# Pretraining reads all of ScanNet, once.
stages = dict(pretrain=dict(train_dataloader=dict(dataset=dict(datasets=[scanrefer]))))
