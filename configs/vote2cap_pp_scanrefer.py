_base_ = ["_base_/model_pp.py", "_base_/stages.py", "_base_/runtime.py"]
