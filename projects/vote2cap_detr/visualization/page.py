"""One offline HTML file in which to explore a scene. Its parts are in `web/`."""

import base64
import html
import json
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from ..io.files import atomic_path
from .picture import ELEVATION, best_azimuth
from .scene import Item, Scene, as_prose

# One disc as room.js reads it. Lengths are in metres from the scene's centre.
_DISC = np.dtype(
    [("xyz", "<f4", 3), ("radius", "<f4"), ("color", "u1", 3), ("walls", "u1"), ("normal", "i1", 4)]
)


def write_page(scene: Scene, path: Path) -> None:
    surface = scene.surface
    centre = (surface.xyz.min(axis=0) + surface.xyz.max(axis=0)) / 2
    discs = np.zeros(len(surface.xyz), _DISC)
    discs["xyz"], discs["radius"] = surface.xyz - centre, surface.radii
    discs["color"], discs["walls"] = surface.colors, surface.walls
    discs["normal"][:, :3] = np.round(surface.normals * 127)
    content = {
        "azimuth": best_azimuth(scene),
        "elevation": ELEVATION,
        "centre": centre.tolist(),
        "predictions": _records(scene.predictions),
        "truths": _records(scene.truths),
        "splitCider": scene.split_cider,
        "discs": base64.b64encode(discs.tobytes()).decode(),
    }
    page = Template(_part("page.html")).substitute(
        title=html.escape(scene.name),
        style=_part("page.css"),
        script="\n".join(map(_part, ("room.js", "view.js", "panel.js"))),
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


def _part(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")
