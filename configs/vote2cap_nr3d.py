_base_ = ["_base_/model.py", "_base_/nr3d.py", "_base_/runtime.py"]
