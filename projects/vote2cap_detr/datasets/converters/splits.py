"""The steps that every converter shares: check, convert the scans, write the indexes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...io.files import write_json
from ...io.vocabulary import read_vocabulary, write_vocabulary
from ...text.vocabulary import Vocabulary
from ..prepared import FORMAT_VERSION, Index, IndexMetainfo, PreparedFolder, ScanRecord, read_index
from .descriptions import Description
from .multiview import MultiviewFile
from .parallel import map_scans
from .source import ScanSource
from .store import ScanStore

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Split:
    """What one index file will hold. A split without scans has no file."""

    source: str
    name: str
    scans: Sequence[ScanSource] = ()
    descriptions: Sequence[Description] = ()


def convert_splits(
    splits: Sequence[Split],
    classes: Sequence[str],
    out_dir: str | Path,
    vocabulary: str | Path | None = None,
    multiview: str | Path | None = None,
    workers: int | None = None,
) -> None:
    """The vocabulary takes its name from the last split's source."""
    folder = PreparedFolder(Path(out_dir))
    scans = list({scan.scan_id: scan for split in splits for scan in split.scans}.values())
    words = read_vocabulary(vocabulary) if vocabulary else None
    features = MultiviewFile(Path(multiview), folder) if multiview else None
    _check_objects(splits, scans)
    _report_overlap(splits)
    if features:
        features.check(scans)

    for split in splits:
        folder.index(split.source, split.name).unlink(missing_ok=True)
    records = _convert_scans(scans, folder, workers)
    if features:
        _convert_features(features, records.values(), workers)

    listed = [_describe(split, records) for split in splits]
    if words is None:
        words = Vocabulary.from_descriptions(
            tokens
            for split, data_list in zip(splits, listed, strict=True)
            if split.name == "train"
            for record in data_list
            for item in record["objects"]
            for tokens in item["descriptions"]
        )
    write_vocabulary(folder.vocabulary(splits[-1].source), words)
    print(f"{folder.vocabulary(splits[-1].source)}: {len(words)} words")
    metainfo = IndexMetainfo(format_version=FORMAT_VERSION, classes=list(classes))
    for split, data_list in zip(splits, listed, strict=True):
        if data_list:
            path = folder.index(split.source, split.name)
            write_json(path, Index(metainfo=metainfo, data_list=data_list))
            print(f"{path}: {_summary(split, data_list)}")


def _check_objects(splits: Sequence[Split], scans: Sequence[ScanSource]) -> None:
    known = {scan.scan_id: scan.object_ids() for scan in scans}
    for split in splits:
        for scan in split.scans:
            if known[scan.scan_id] is None and split.name != "test":
                raise InputError(f"{scan.files[0]}: has no labels, but is a {split.name} scan.")
        strays = [
            item
            for item in split.descriptions
            if (ids := known[item.scan_id]) is not None and item.object_id not in ids
        ]
        if strays:
            raise InputError(
                f"{strays[0].place}: describes object {strays[0].object_id}, which "
                f"{strays[0].scan_id} lacks ({len(strays)} such descriptions in all). "
                "Are the scans and the descriptions of the same release?"
            )


def _report_overlap(splits: Sequence[Split]) -> None:
    """Not refused, since fitting a few scans is the usual first trial."""
    trained = {scan.scan_id for split in splits if split.name == "train" for scan in split.scans}
    scored = {scan.scan_id for split in splits if split.name != "train" for scan in split.scans}
    if shared := sorted(trained & scored):
        print(
            f"WARNING: {len(shared)} validation or test scans, such as {shared[0]}, are also "
            "training scans. Their scores will show fitting, not generalising."
        )


def _convert_scans(
    scans: Sequence[ScanSource], folder: PreparedFolder, workers: int | None
) -> dict[str, ScanRecord]:
    store = ScanStore(folder)
    records = {scan.scan_id: record for scan in scans if (record := store.finished(scan))}
    if records:
        print(f"{len(records)} of {len(scans)} scans are already converted.")
    waiting = [scan for scan in scans if scan.scan_id not in records]
    if waiting:
        _remove_indexes_of({scan.scan_id for scan in waiting}, folder)
    converted = map_scans(store.convert, waiting, "Converting", workers)
    return records | {record["scan_id"]: record for record in converted}


def _remove_indexes_of(scan_ids: set[str], folder: PreparedFolder) -> None:
    """Another data set in the folder must not describe points that are about to change."""
    for path in sorted(folder.root.glob(folder.index("*", "*").name)):
        try:
            listed = read_index(path)["data_list"]
        except InputError:  # no data set would read it either
            continue
        if any(record["scan_id"] in scan_ids for record in listed):
            path.unlink()
            print(f"Removed {path}, whose scans have changed. Convert that data set again.")


def _convert_features(
    features: MultiviewFile, records: Collection[ScanRecord], workers: int | None
) -> None:
    waiting = [
        r["scan_id"] for r in records if not features.finished(r["scan_id"], r["num_points"])
    ]
    for scan_id in waiting:  # all first, so that an interruption cannot leave a mixture
        features.discard(scan_id)
    map_scans(features.convert, waiting, "Multi-view features", workers)


def _describe(split: Split, records: dict[str, ScanRecord]) -> list[ScanRecord]:
    sentences = defaultdict(list)
    for description in split.descriptions:
        sentences[description.scan_id, description.object_id].append(description.tokens)
    data_list = [records[scan.scan_id].copy() for scan in split.scans]
    for record in data_list:
        record["objects"] = [
            {**item, "descriptions": sentences[record["scan_id"], item["object_id"]]}
            for item in record["objects"]
        ]
    return data_list


def _summary(split: Split, data_list: list[ScanRecord]) -> str:
    labelled = {record["scan_id"] for record in data_list if record["labelled"]}
    if not labelled:
        return f"{len(data_list)} unlabelled scans"
    objects = [item for record in data_list for item in record["objects"]]
    summary = f"{len(data_list)} scans, {len(objects)} objects"
    kept = sum(len(item["descriptions"]) for item in objects)
    skipped = sum(item.scan_id in labelled for item in split.descriptions) - kept
    if split.descriptions:
        summary += f", {kept} descriptions"
    if skipped:
        summary += f" (skipped {skipped} of objects without a box, such as walls)"
    return summary
