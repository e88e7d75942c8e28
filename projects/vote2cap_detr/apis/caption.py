"""Captioning many scans into a folder, and reporting on each."""

import errno
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..acceleration.devices import describe_device
from ..errors import InputError
from .inferencer import Vote2CapInferencer
from .scan_inputs import Source
from .scan_objects import MIN_QUERY_IOU
from .scan_outputs import ScanOutputs, picture_names
from .scan_results import CaptionedScan, to_record
from .user_boxes import read_boxes

_BEST_MATCHES = 5
_FAILS_EVERY_SCAN = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def caption_scans(inferencer: Vote2CapInferencer, scans: list[Source], **options: Any) -> None:
    """Print a table per scan. Of several, skip what is done, and go on past what fails."""
    print(f"Device: {describe_device(inferencer.model.data_preprocessor.device)}", flush=True)
    inferencer.read_uses(**options)  # a fault in these would fail every scan
    if options.get("boxes") is not None:
        options["boxes"] = boxes = read_boxes(options["boxes"])
        boxes.check_shared_by(len(scans))
    if len(scans) == 1:
        print(_caption(inferencer, scans[0], options))
        return
    failed = skipped = 0
    for scan in tqdm(scans, unit="scan"):
        try:
            if not (options.get("show") or options.get("find")) and inferencer.has_written(
                scan, **options
            ):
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
    lines = [*_summary(sample.scan_id, record), *_best_matches(record)]
    if sample.coverage:
        lines.insert(1, f"  {sample.coverage}")
    if options.get("features"):
        lines.append(f"  The features are in {ScanOutputs(Path(), sample.scan_id).features}")
    # A file's name may hold bytes that are no text.
    return "\n".join(lines).encode(errors="replace").decode()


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
            if item.get("query_iou", 1) < MIN_QUERY_IOU:
                yield f"{number:5}  The model sees no object in this box."
                continue
            yield f"{number:5}  {item['label']:{width}}  {item['score']:.2f}  {item['caption']}"
            for other in item.get("alternatives", ()):
                yield f"{other['probability']:{width + 13}.2g}  {other['caption']}"


def _best_matches(record: CaptionedScan) -> Iterator[str]:
    """Under the numbers of the table and the pictures."""
    objects, storeys = record["objects"], [item["storey"] for item in record["objects"]]
    for ranking in record.get("rankings", ()):
        ignored = ", ".join(ranking["ignored_words"])
        yield f"  Best for {ranking['sentence']!r}{f', ignoring {ignored}' if ignored else ''}:"
        best = zip(ranking["objects"][:_BEST_MATCHES], ranking["probabilities"], strict=False)
        for index, probability in best:
            number, item = storeys[: index + 1].count(storeys[index]), objects[index]
            storey = f" on storey {item['storey']}" if record["storeys"] > 1 else ""
            centre = ", ".join(f"{value:.2f}" for value in item["center"])
            yield f"{number:5}  {probability:6.1%}  {item['label']}{storey} at {centre}"
