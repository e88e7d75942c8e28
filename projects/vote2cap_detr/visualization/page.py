"""One offline HTML file in which to explore a scene. Its parts are in `web/`."""

import base64
import html
import json
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from ..io.files import atomic_path
from .fonts import font_rule
from .scene import Item, Scene, as_prose
from .view import ELEVATION, best_azimuth

_SCRIPTS = ("room.js", "camera.js", "controls.js", "boxes.js", "list.js", "page.js")

# One disc as room.js reads it. Lengths are in metres from the scene's centre.
_DISC = np.dtype(
    [
        ("xyz", "<f4", 3),
        ("tangents", "<f2", (2, 3)),
        ("trims", "i1", 4),
        ("color", "u1", 3),
        ("walls", "u1"),
    ]
)


def write_page(scene: Scene, path: Path) -> None:
    discs = scene.surface.discs
    centre = (discs.xyz.min(axis=0) + discs.xyz.max(axis=0)) / 2
    packed = np.zeros(len(discs.xyz), _DISC)
    packed["xyz"], packed["tangents"] = discs.xyz - centre, discs.tangents
    packed["trims"] = np.round(discs.trims * 127)
    packed["color"], packed["walls"] = discs.colors, scene.surface.walls
    content = {
        "azimuth": best_azimuth(scene),
        "elevation": ELEVATION,
        "centre": centre.tolist(),
        "predictions": _records(scene.predictions),
        "truths": _records(scene.truths),
        "splitCider": scene.split_cider,
        "discs": base64.b64encode(packed.tobytes()).decode(),
    }
    page = Template(_part("page.html")).substitute(
        title=html.escape(scene.name),
        style=_part("page.css") + _font_rule(scene),
        script="\n".join(map(_part, _SCRIPTS)),
        scene=json.dumps(content).replace("<", "\\u003c"),  # so that no text can end its element
    )
    with atomic_path(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _records(items: list[Item] | None) -> list[dict] | None:
    if items is None:
        return None
    return [
        vars(item)
        | {"caption": as_prose(item.caption), "references": list(map(as_prose, item.references))}
        for item in items
    ]


def _font_rule(scene: Scene) -> str:
    texts = [scene.name]
    for item in (scene.predictions or []) + (scene.truths or []):
        texts += [item.label, *map(as_prose, [item.caption, *item.references])]
    return font_rule("".join(texts))


def _part(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")
