"""Captioning many scans into a folder, and reporting on each."""

import errno
import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from ..acceleration.devices import describe_device
from ..errors import InputError
from .inferencer import Vote2CapInferencer
from .scan_inputs import Source
from .scan_outputs import picture_names
from .scan_results import CaptionedScan, to_record

_FAILS_EVERY_SCAN = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def caption_scans(inferencer: Vote2CapInferencer, scans: list[Source], **options: Any) -> None:
    """Print a table per scan. Of several, skip what is done, and go on past what fails."""
    print(f"Device: {describe_device(inferencer.model.data_preprocessor.device)}", flush=True)
    if len(scans) == 1:
        print(_caption(inferencer, scans[0], options))
        return
    failed = skipped = 0
    for scan in tqdm(scans, unit="scan"):
        try:
            if not options.get("show") and inferencer.has_written(scan, **options):
                skipped += 1
                continue
            summary = _caption(inferencer, scan, options)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _FAILS_EVERY_SCAN:
                raise
            failed += 1
            cause = error if isinstance(error, InputError) else f"{scan}: {error!r}"
            tqdm.write(f"error: {cause}", file=sys.stderr)
        else:
            tqdm.write(summary)
    if skipped:
        print(f"Skipped {skipped} of {len(scans)} scans, which are already captioned.")
    if failed:
        raise InputError(f"{failed} of {len(scans)} scans could not be captioned.")


def _caption(inferencer: Vote2CapInferencer, scan: Source, options: dict[str, Any]) -> str:
    (sample,) = inferencer(scan, return_datasamples=True, **options)["predictions"]
    record = to_record(sample, inferencer.model.dataset_meta["classes"])
    # A file's name may hold bytes that are no text.
    return "\n".join(_summary(sample.scan_id, record)).encode(errors="replace").decode()


def _summary(name: str, record: CaptionedScan) -> Iterator[str]:
    frame, counts, objects = record["frame"], dict(record["points"]), record["objects"]
    pictures = ", .html and .png" if record["storeys"] == 1 else ""
    yield f"{record['scan']}: {len(objects)} objects, in {name}.json{pictures}"

    facts = ["{:.1f} × {:.1f} m and {:.1f} m high".format(*record["size_metres"])]
    facts += [f"{counts.pop('read'):,} points"]
    facts += [f"{n:,} {kind.replace('_', '-')} dropped" for kind, n in counts.items() if n]
    facts += [f"{record['tiles']} tiles"] * (record["tiles"] > record["storeys"])
    yield f"  {', '.join(facts)}"
    units = frame["units"] or f"units of {frame['scale']:.4g} m"
    yield (
        f"  {frame['up']} up, in {units}, levelled by {frame['tilt_degrees']:.1f}°, "
        f"turned by {frame['turn_degrees']:.1f}°"
    )

    width = max((len(item["label"]) for item in objects), default=0)
    for storey, picture in enumerate(picture_names(name, record["storeys"]), 1):
        if record["storeys"] > 1:
            yield f"  Storey {storey}, in {picture}.html and .png"
        for number, item in enumerate((item for item in objects if item["storey"] == storey), 1):
            yield f"{number:5}  {item['label']:{width}}  {item['score']:.2f}  {item['caption']}"
