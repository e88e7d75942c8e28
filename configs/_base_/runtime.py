"""Hooks, logs and the environment."""

custom_imports = dict(imports=["vote2cap_detr"])
default_scope = "mmdet3d"
runner_type = "mmdet3d.StagedRunner"
randomness = dict(seed=0)

default_hooks = dict(
    setup=dict(type="TrainingSetupHook"),
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="StageCheckpointHook", interval=2000),
    visualization=dict(type="CaptionVisualizationHook"),
)
custom_hooks = [
    dict(type="NonFiniteStepHook"),
    dict(type="SaveOnSignalHook"),
    dict(type="BroadcastBuffersHook"),
]
log_processor = dict(
    type="BriefLogProcessor",
    window_size=50,
    by_epoch=False,
    mean_pattern=r"loss|time|grad_norm|reward",
)

# Add dict(type="TensorboardVisBackend") for TensorBoard.
visualizer = dict(type="CaptionVisualizer", vis_backends=[dict(type="LocalVisBackend")])

env_cfg = dict(
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0), dist_cfg=dict(backend="nccl")
)
model_wrapper_cfg = dict(type="mmdet3d.Replica")  # looked up without the default scope
