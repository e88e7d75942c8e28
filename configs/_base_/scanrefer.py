"""ScanRefer's scans, their augmentation and their metrics."""

data_root = "data/scanrefer"

load_points = dict(
    type="LoadPointsFromFile", coord_type="DEPTH", load_dim=9, use_dim=9, shift_height=True
)
train_pipeline = [
    load_points,
    dict(type="LoadScanDetails", with_instances=True),
    dict(type="PointSample", num_points=40_000),
    dict(
        type="RandomFlip3D",
        sync_2d=False,
        flip_ratio_bev_horizontal=0.5,
        flip_ratio_bev_vertical=0.5,
    ),
    dict(type="GlobalRotScaleTrans", rot_range=[-0.087266, 0.087266], scale_ratio_range=[1, 1]),
    dict(type="PackScan"),
]
test_pipeline = [
    load_points,
    dict(type="LoadScanDetails"),
    dict(type="SeededPointSample", num_points=40_000, seed=0),
    dict(type="PackScan"),
]

train_dataloader = dict(
    batch_size=8,
    num_workers=8,
    persistent_workers=True,
    sampler=dict(type="DrawSampler"),
    collate_fn=dict(type="stack_scans"),
    dataset=dict(
        type="ScanReferDataset", data_root=data_root, split="train", pipeline=train_pipeline
    ),
)
val_dataloader = dict(
    batch_size=8,
    num_workers=4,
    persistent_workers=True,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="ScanReferDataset",
        data_root=data_root,
        split="val",
        pipeline=test_pipeline,
        test_mode=True,
        box_type_3d="Depth",
    ),
)
test_dataloader = val_dataloader

detection_metric = dict(type="AxisAlignedDetectionMetric")
val_evaluator = [detection_metric, dict(type="DenseCaptionMetric", metrics=["CIDEr"])]
test_evaluator = [detection_metric, dict(type="DenseCaptionMetric")]
