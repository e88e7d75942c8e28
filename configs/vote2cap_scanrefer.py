_base_ = ["_base_/model.py", "_base_/stages.py", "_base_/runtime.py"]
