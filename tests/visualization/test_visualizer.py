import webbrowser
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
import torch
from mmengine.structures import InstanceData
from PIL import Image

from vote2cap_detr.errors import InputError
from vote2cap_detr.ops.boxes import to_depth_boxes
from vote2cap_detr.visualization.scene import class_color


def shows_class(image, label):
    return (image == class_color(label)).all(axis=2).sum() > 200


def test_the_picture_shows_the_inside_of_the_room(visualizer, room, tmp_path):
    visualizer.add_datasample("room", dict(points=room), out_file=tmp_path / "new" / "a.b.png")
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["a.b.html", "a.b.png"]
    image = np.asarray(Image.open(tmp_path / "new" / "a.b.png"))
    np.testing.assert_array_equal(visualizer.get_image(), image)
    coloured = image[np.ptp(image, axis=2) > 80]
    bed, floor, ceiling = np.bincount(coloured.argmax(axis=1), minlength=3) / image[..., 0].size
    assert bed > 0.04
    assert floor > 0.25
    assert ceiling == 0


@pytest.mark.parametrize(
    ("options", "labels"),
    [({}, [0, 1, 3]), (dict(pred_score_thr=0.7), [0]), (dict(draw_pred=False), [0, 1, 2])],
)
def test_options_choose_the_objects(visualizer, room, sample, options, labels):
    visualizer.add_datasample("room", dict(points=torch.tensor(room)), sample, **options)
    image = visualizer.get_image()
    assert [label for label in range(4) if shows_class(image, label)] == labels


@pytest.mark.parametrize("count", [0, 70])
def test_any_number_of_objects_and_classes_without_captions(visualizer, room, sample, count):
    sample.pred_instances_3d = InstanceData(
        bboxes_3d=to_depth_boxes(torch.rand(count, 6, generator=torch.Generator().manual_seed(0))),
        labels_3d=torch.arange(count),
        scores_3d=torch.ones(count),
    )
    visualizer.add_datasample("room", dict(points=room), sample)
    assert shows_class(visualizer.get_image(), 69) == bool(count)


@pytest.mark.parametrize(
    "squash", [[1, 1, 0], [0, 1, 1], [0, 0, 0]], ids=["floor", "wall", "one point"]
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_flat_scans_and_odd_captions(visualizer, room, sample, squash):
    sample.pred_instances_3d.captions = ["$\\frac{$ <b>", "", "W" * 300 + " word" * 200]
    visualizer.add_datasample("room", dict(points=room * [*squash, 1, 1, 1]), sample)
    assert shows_class(visualizer.get_image(), 0)


@pytest.mark.parametrize("points", [np.zeros((9, 3)), np.zeros((0, 6)), np.full((9, 6), np.nan)])
def test_bad_points_are_refused(visualizer, points):
    with pytest.raises(InputError, match=r"office: .*points"):
        visualizer.add_datasample("office", dict(points=points))


def test_show_opens_the_page(visualizer, room, sample, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    visualizer.add_datasample("room", dict(points=room), sample, show=True)
    (address,) = opened
    assert "a tall lamp." in Path(url2pathname(urlparse(address).path)).read_text(encoding="utf-8")
