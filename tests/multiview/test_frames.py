import numpy as np
import pytest
from PIL import Image

from tests.filming import SIZE, pose_at, write_frames
from vote2cap_detr.errors import InputError
from vote2cap_detr.multiview import find_frames
from vote2cap_detr.multiview.grid import PAPER_CAMERA, camera_on_grid

POSE = pose_at((1.5, -2, 1), heading=30)


@pytest.fixture
def folder(tmp_path):
    return write_frames(tmp_path, [(np.zeros((*SIZE[::-1], 3)), np.ones(SIZE[::-1]), POSE)] * 2)


def read_all(folder):
    frames = find_frames(folder)
    frames.camera()
    for frame, _ in frames.posed()[0]:
        frame.read_depth()
        frame.read_color((41, 32), smooth=False)


@pytest.mark.parametrize(
    ("focal", "centre", "size"),
    [
        (571.6, (319.5, 239.5), (640, 480)),
        (1170.2, (647.75, 483.75), (1296, 968)),
        (577.9, (319.5, 239.5), (320, 240)),  # shrunk, with the matrix left as it was
    ],
)
def test_scannets_sensors_get_the_papers_camera(focal, centre, size):
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    assert camera_on_grid(matrix, size) == PAPER_CAMERA


def test_frames_without_a_matrix_are_scannets(folder):
    assert find_frames(folder).camera() != PAPER_CAMERA
    for path in folder.glob("intrinsic/*"):
        path.unlink()
    assert find_frames(folder).camera() == PAPER_CAMERA
    for path in folder.glob("*/0.*g"):
        Image.open(path).resize((160, 90)).save(path)
    with pytest.raises(InputError, match="160 × 90 pixels are not from ScanNet's camera"):
        find_frames(folder).camera()
    np.savetxt(folder / "Intrinsics.TXT", [[80, 0, 79.5], [0, 80, 44.5], [0, 0, 1]])
    assert find_frames(folder).camera().fy == pytest.approx(80 / 90 * 32)


@pytest.mark.parametrize(
    ("count", "degrees", "step", "used"),
    [(400, 0.5, None, 20), (400, 10, None, 400), (300, 0.5, None, 300), (400, 0.5, 8, 50)],
)
def test_a_whole_video_is_thinned_as_in_the_paper(count, degrees, step, used, tmp_path):
    for number in range(count):
        (tmp_path / f"{number}.jpg").touch()
        np.savetxt(tmp_path / f"{number}.txt", pose_at((0, 0, 0), number * degrees))
    posed, _ = find_frames(tmp_path, step).posed()
    assert [int(frame.color.stem) for frame, _ in posed] == [*range(0, count, count // used)]


@pytest.mark.parametrize(
    "options",
    [
        dict(delimiter=",", newline="\r\n", encoding="utf-8-sig"),
        dict(delimiter="\t", newline=" "),
        dict(header="camera to world, frame 1", footer="end"),
    ],
)
def test_a_pose_is_read_however_it_is_saved(folder, options):
    np.savetxt(folder / "pose/1.txt", POSE, **options)
    np.testing.assert_array_equal(find_frames(folder).posed()[0][1].pose, POSE)


DAMAGE = {
    "pose/1.txt: must hold only": lambda path: path.write_text("1 0 0\n0 1 0"),
    "pose/0.txt: not a pose": lambda path: np.savetxt(path, POSE.T),
    "color/1.jpg: not a whole": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "depth/1.png: not a 16-bit": lambda path: Image.new("L", SIZE).save(path),
    "depth/0.png: is 90 × 120": lambda path: Image.new("I;16", SIZE[::-1]).save(path),
    "intrinsic/intrinsic_depth.txt: its first rows": lambda path: np.savetxt(path, np.eye(4)),
    "intrinsic/intrinsic_depth.txt: has another field of view": lambda path: np.savetxt(
        path, np.loadtxt(path) * (0.7, 0.7, 1, 1)
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_file_is_named(folder, message):
    DAMAGE[message](folder / message.partition(":")[0])
    with pytest.raises(InputError, match=message):
        read_all(folder)


@pytest.mark.parametrize("name", ["color/1.jpg", "depth/1.png", "pose/1.txt"])
def test_a_frame_that_lacks_a_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=r"1 of its 2 frames lack .* such as frame 1"):
        find_frames(folder)
