"""Saying how the scans were taken, and refusing boxes that do not sit on them."""

from collections import Counter

import numpy as np

from ....errors import InputError, some_of
from .fit import Fit
from .labels import Labels
from .misreadings import OTHER_ANGLE_UNIT
from .scan import Notes
from .standing import PLAIN_TILT

_CAUTION_PER_SCAN = 2  # of a thousand good scans, one would look bad by chance


def report_frames(notes: dict[str, Notes]) -> None:
    def report(scan_ids: list[str], fact: str) -> None:
        if scan_ids:
            print(f"{len(scan_ids)} of {len(notes)} scans, such as {scan_ids[0]}: {fact}.")

    for up, _ in Counter(each["up"] for each in notes.values()).most_common():
        alike = {scan_id: each for scan_id, each in notes.items() if each["up"] == up}
        scales = sorted(each["scale"] for each in alike.values())
        span = " to ".join(dict.fromkeys(f"{scale:.4g}" for scale in (scales[0], scales[-1])))
        size = np.median([each["size"] for each in alike.values()], axis=0)
        room = " × ".join(f"{side:.1f}" for side in size)
        report(list(alike), f"{up} is up, a unit is {span} m, the median size is {room} m")
    report([name for name in notes if notes[name]["moved"]], "moved to the origin, with the boxes")
    report(
        [name for name in notes if notes[name]["aligned"]],
        "levelled or turned onto the axes, with the boxes",
    )
    report(
        [name for name in notes if notes[name]["tilt"] > PLAIN_TILT],
        f"left tilted by over {PLAIN_TILT}°, since the boxes are tilted against the floor. Unless "
        "the floor really slopes, level the scans and draw the boxes again",
    )
    report([name for name in notes if notes[name]["grey"]], "no colour, so the points are grey")


def check_fit(notes: dict[str, Notes], labels: Labels, trust_boxes: bool) -> None:
    """All boxes together show a convention; one scan's alone show that it is the odd one out."""
    fits = {scan_id: Fit(*each["fit"]) for scan_id, each in notes.items()}
    whole = Fit.pooled(list(fits.values()))
    if not trust_boxes:
        odd = [scan_id for scan_id, fit in fits.items() if fit.is_bad(_CAUTION_PER_SCAN)]
        if whole.is_bad():
            raise _refusal(labels, "the boxes", whole)
        if odd:
            theirs = Fit.pooled([fits[scan_id] for scan_id in odd])
            raise _refusal(labels, f"the boxes of {some_of(odd)}", theirs)
    if whole.belies_the_angle_unit():
        raise _unit_refusal(labels)


def _refusal(labels: Labels, which: str, fit: Fit) -> InputError:
    if (cause := fit.cause()) == OTHER_ANGLE_UNIT:
        return _unit_refusal(labels)
    finding = (
        f"They fit far better if {cause}"
        if cause
        else f"{sum(fit.empty)} of {len(fit.empty)} hold no point. Were they drawn in another "
        "frame, or before the scan was moved or scaled"
    )
    return InputError(
        f"{labels.path}: {which} do not sit on the points. {finding}{'.' if cause else '?'} Give "
        "each box's centre and full size, in its scan's own frame and units. If they are right as "
        "they are, pass --trust-boxes."
    )


def _unit_refusal(labels: Labels) -> InputError:
    return InputError(
        f"{labels.path}: the angles look like {labels.unit}, but the boxes fit the points better "
        f"if they are not. {labels.naming_the_unit}."
    )
