"""Your own scans, classes and descriptions, as `tools/create_data.py custom` prepares them."""

_base_ = "vote2cap_scanrefer.py"

model = dict(classes=["lathe", "pallet truck", "bin"])  # replace with the lines of classes.txt

data_root = "data/custom"
own_data = dict(dataset=dict(type="ScanDataset", source="custom"))
train_dataloader = val_dataloader = test_dataloader = own_data

own_source = dict(dataset=dict(source="custom"))  # in place of all of ScanNet
stages = dict(
    pretrain=dict(
        train_dataloader=own_source, val_dataloader=own_source, test_dataloader=own_source
    )
)
