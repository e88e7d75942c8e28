import errno
import json

import numpy as np
import pytest

from tests.commands import refusal, vote2cap
from tests.scan_files import box_room
from vote2cap_detr import Vote2CapInferencer

ROOM = box_room(count=4000)
KINDS = ("html", "json", "png")


def written(scans):
    return {file.name: file.stat().st_ino for file in scans.with_name("out").iterdir()}


def test_long_names_are_captioned_and_other_files_named(scans, command, capsys):
    for name in ("x" * 240, "é" * 125):
        np.save(scans / f"{name}.npy", ROOM)
    (scans / "notes.docx").touch()
    vote2cap(*command)
    names = ("a", "b", "x" * 240, "é" * 120)
    assert written(scans).keys() == {f"{name}.{kind}" for name in names for kind in KINDS}
    printed = capsys.readouterr()
    assert "passed over what is no scan: notes.docx" in printed.err
    assert "5.0 × 4.0 m and 2.6 m high" in printed.out


def test_only_what_is_missing_or_has_changed_is_done_again(scans, command, capsys):
    def captioned(*flags):
        vote2cap(*command, *flags)
        printed = capsys.readouterr().out
        return "".join(name for name in "ab" if f"in {name}.json" in printed)

    assert captioned() == "ab"
    before = written(scans)
    assert captioned() == ""
    assert written(scans) == before

    out = scans.with_name("out")
    (out / "b.html").rename(out / ".partial-77-b.html")  # as a kill leaves it
    assert captioned() == "b"
    assert written(scans).keys() == before.keys()
    np.save(scans / "a.npy", ROOM[1:])
    assert captioned() == "a"
    assert captioned("--seed", 1) == "ab"


def test_other_weights_have_not_written_it(scans, command, tiny_checkpoint):
    vote2cap(*command)
    same, other = (Vote2CapInferencer(tiny_checkpoint, device="cpu") for _ in range(2))
    next(other.model.parameters()).data += 1
    assert same.has_written(scans / "a.npy", scans.with_name("out"))
    assert not other.has_written(scans / "a.npy", scans.with_name("out"))


@pytest.mark.parametrize("error", [RuntimeError("out of luck"), OSError(errno.EIO, "out of luck")])
def test_any_failure_of_one_scan_spares_the_others(scans, command, monkeypatch, capsys, error):
    def write_page(scene, path):
        if path.stem == "a":
            raise error
        path.touch()

    monkeypatch.setattr("vote2cap_detr.visualization.visualizer.write_page", write_page)
    assert "2 of 3 scans" in refusal(*command[:2], scans / "missing.ply", *command[2:])
    printed = capsys.readouterr().err
    assert "a.npy" in printed
    assert "out of luck" in printed
    assert "missing.ply: No such file" in printed
    assert "b.html" in written(scans)


def test_the_scale_reaches_the_boxes_and_the_summary(scans, command, capsys):
    np.save(scans / "b.npy", ROOM * [0.25, 0.25, 0.25, 1, 1, 1, 1, 1, 1])
    command[1] = scans / "a.npy"
    vote2cap(*command)
    command[1] = scans / "b.npy"
    vote2cap(*command, "--scale", 4)
    assert "in units of 4 m" in capsys.readouterr().out
    whole, small = (json.loads((scans.parent / f"out/{n}.json").read_text()) for n in "ab")
    assert (small["frame"]["units"], small["frame"]["scale"]) == (None, 4)
    corners = [np.array([item["corners"] for item in each["objects"]]) for each in (whole, small)]
    np.testing.assert_allclose(corners[0], 4 * corners[1], atol=1e-4)
