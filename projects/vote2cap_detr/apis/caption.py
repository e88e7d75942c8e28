"""Captioning many scans into a folder, and reporting on each."""

import sys
from typing import Any

from mmdet3d.structures import Det3DDataSample
from tqdm import tqdm

from ..errors import InputError
from .inferencer import Source, Vote2CapInferencer
from .scan_results import CaptionedScan, to_record


def caption_scans(inferencer: Vote2CapInferencer, scans: list[Source], **options: Any) -> None:
    """Print a table per scan. A bad file is reported, and raised only after all the others."""
    failures = 0
    for scan in tqdm(scans, unit="scan", disable=len(scans) < 2):
        try:
            (sample,) = inferencer(scan, return_datasamples=True, **options)["predictions"]
        except InputError as error:
            if len(scans) == 1:
                raise
            failures += 1
            tqdm.write(f"error: {error}", file=sys.stderr)
        else:
            tqdm.write(
                _summary(sample, to_record(sample, inferencer.model.dataset_meta["classes"]))
            )
    if failures:
        raise InputError(f"{failures} of {len(scans)} scans could not be captioned.")


def _summary(sample: Det3DDataSample, record: CaptionedScan) -> str:
    frame, counts, objects = record["frame"], dict(record["points"]), record["objects"]
    points = [f"{counts.pop('read'):,} points"]
    points += [f"{n:,} {kind.replace('_', '-')} dropped" for kind, n in counts.items() if n]
    if record["tiles"] > 1:
        points.append(f"{record['tiles']} tiles")
    width = max((len(item["label"]) for item in objects), default=0)
    return "\n".join(
        [
            f"{record['scan']}: {len(objects)} objects, in {sample.scan_id}.json, .html and .png",
            f"  {', '.join(points)}",
            f"  {frame['up']} up, in {frame['units']}, levelled by {frame['tilt_degrees']:.1f}°, "
            f"turned by {frame['turn_degrees']:.1f}°",
            *(
                f"{number:5}  {item['label']:{width}}  {item['score']:.2f}  {item['caption']}"
                for number, item in enumerate(objects, 1)
            ),
        ]
    )
