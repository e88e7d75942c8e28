import h5py
import numpy as np
import pytest

from vote2cap_detr.errors import InputError


def write_features(data, change=lambda features: features):
    """Features that vary smoothly with position, as those projected from images do."""
    path, waves = data.raw / "features.hdf5", np.random.default_rng(0).normal(size=(3, 128))
    with h5py.File(path, "w") as file:
        for vertices in data.raw.rglob("*_aligned_vert.npy"):
            features = np.sin(np.load(vertices)[:, :3] @ waves)
            file[vertices.name.removesuffix("_aligned_vert.npy")] = change(features)
    return path


def test_features_follow_their_file(arrays):
    arrays.convert()
    for change in (np.positive, np.negative):
        path = write_features(arrays, change)
        arrays.convert(multiview=path, workers=2)
        with h5py.File(path) as file:
            stored = np.fromfile(arrays.out.multiview("val0000_00"), "<f4").reshape(-1, 128)
            np.testing.assert_allclose(stored, file["val0000_00"], atol=1e-6)


def test_features_stay_until_their_points_change(arrays):
    arrays.convert(multiview=write_features(arrays))
    path = arrays.raw / "scannet_data/val0000_00_aligned_vert.npy"
    np.save(path, np.load(path)[::-1])
    arrays.convert()
    assert not arrays.out.multiview("val0000_00").exists()
    assert arrays.out.multiview("train0000_00").exists()


def test_features_of_another_sampling_are_refused(arrays):
    path = write_features(arrays, np.random.default_rng(0).permutation)
    with pytest.raises(InputError, match="no more alike than distant"):
        arrays.convert(multiview=path)
    assert not arrays.out.root.exists()


def test_an_unfit_file_stops_before_any_work(arrays):
    with pytest.raises(InputError, match="no such file"):
        arrays.convert(multiview=arrays.raw / "features.hdf5")
    with pytest.raises(InputError, match="not a readable HDF5 file"):
        arrays.convert(multiview=arrays.raw / "scannetv2_val.txt")
    path = write_features(arrays, lambda features: features[1:])
    with pytest.raises(InputError, match="does not belong to"):
        arrays.convert(multiview=path)
    with h5py.File(path, "a") as file:
        del file["val0000_00"]
    with pytest.raises(InputError, match="lacks 1 of the 4 scans, such as val0000_00"):
        arrays.convert(multiview=path)
    assert not arrays.out.root.exists()


def test_raw_scans_cannot_take_features(rooms):
    with pytest.raises(InputError, match="Scan2Cap layout"):
        rooms.convert(multiview=write_features(rooms))
