"""The steps that every converter shares: check, convert the scans, write the indexes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ...errors import InputError
from ...io.files import read_json, write_json
from ...io.vocabulary import read_vocabulary, write_vocabulary
from ...text.vocabulary import Vocabulary
from ..prepared import FORMAT_VERSION, Index, IndexMetainfo, PreparedFolder, ScanRecord, read_index
from .descriptions import Description
from .multiview import MultiviewFile
from .parallel import map_scans
from .source import ScanSource
from .store import Marker, ScanStore

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Split:
    """What one index file will hold. A split without scans has no file."""

    source: str
    name: str
    scans: Sequence[ScanSource] = ()
    descriptions: Sequence[Description] = ()


class Features(Protocol):
    """Where multi-view features come from. Each kind knows which sources it can serve."""

    def check(self, sources: Sequence[Any]) -> None:
        """Comes first, and refuses what is quick to find."""

    def finished(self, store: ScanStore, scan_id: str) -> bool: ...

    def convert(self, store: ScanStore, sources: Sequence[Any], workers: int | None) -> None: ...


def convert_splits(
    splits: Sequence[Split],
    classes: Sequence[str],
    out_dir: str | Path,
    vocabulary: str | Path | None = None,
    multiview: str | Path | Features | None = None,
    workers: int | None = None,
    review: Callable[[dict[str, Any]], None] | None = None,
) -> None:
    """The vocabulary takes its name from the last split's source.

    `multiview` is a `FrameFeatures`, or the Scan2Cap layout's HDF5 file.
    `review` gets each scan's `SourceScan.notes` by its id, and may refuse to have them indexed.
    """
    folder = PreparedFolder(Path(out_dir))
    scans = list({scan.scan_id: scan for split in splits for scan in split.scans}.values())
    words = read_vocabulary(vocabulary) if vocabulary else None
    features = MultiviewFile(Path(multiview)) if isinstance(multiview, str | Path) else multiview
    _check_objects(splits, scans)
    _report_overlap(splits)
    if features:
        features.check(scans)

    own = [folder.index(split.source, split.name) for split in splits]
    markers = _convert_scans(scans, folder, own, workers)
    if features:
        _convert_features(features, scans, folder, own, workers)
    if review:
        review({scan_id: marker["notes"] for scan_id, marker in markers.items()})

    records = {scan_id: ScanStore(folder).record(marker) for scan_id, marker in markers.items()}
    listed = [_describe(split, records) for split in splits]
    taught = [
        tokens
        for split, data_list in zip(splits, listed, strict=True)
        if split.name == "train"
        for record in data_list
        for item in record["objects"]
        for tokens in item["descriptions"]
    ]
    words = words or Vocabulary.from_descriptions(taught)
    _report_unknown_words(taught, words, vocabulary)
    metainfo = IndexMetainfo(format_version=FORMAT_VERSION, classes=list(classes))
    indexes = [Index(metainfo=metainfo, data_list=data_list) for data_list in listed]
    for path, index in zip(own, indexes, strict=True):  # all first, lest old ones stay beside new
        if not _lists_the_same(path, index):
            path.unlink(missing_ok=True)
    write_vocabulary(folder.vocabulary(splits[-1].source), words)
    print(f"{folder.vocabulary(splits[-1].source)}: {len(words)} words")
    for split, path, index in zip(splits, own, indexes, strict=True):
        if index["data_list"]:
            write_json(path, index)
            print(f"{path}: {_summary(split, index['data_list'])}")


def _lists_the_same(path: Path, index: Index) -> bool:
    try:
        return read_json(path) == index
    except InputError:
        return False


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


def _report_unknown_words(taught: list[list[str]], words: Vocabulary, source: object) -> None:
    used = [word for tokens in taught for word in tokens if word.strip()]
    if unknown := Counter(word for word in used if word not in words.ids):
        commonest = ", ".join(repr(word) for word, _ in unknown.most_common(5))
        print(
            f"WARNING: {source} lacks {len(unknown)} words of the training descriptions "
            f"({unknown.total()} of {len(used)} tokens), such as {commonest}. The model will learn "
            "to say 'unk' for them. Without --vocabulary it learns them all."
        )


def _convert_scans(
    scans: Sequence[ScanSource], folder: PreparedFolder, own: list[Path], workers: int | None
) -> dict[str, Marker]:
    finished = ScanStore(folder).finished
    markers = {scan.scan_id: marker for scan in scans if (marker := finished(scan))}
    if markers:
        print(f"{len(markers)} of {len(scans)} scans are already converted.")
    waiting = {scan.scan_id: scan for scan in scans if scan.scan_id not in markers}
    with _store_for(waiting, folder, own) as store:
        converted = map_scans(store.convert, list(waiting.values()), "Converting", workers)
    return markers | dict(zip(waiting, converted, strict=True))


def _convert_features(
    features: Features,
    scans: Sequence[ScanSource],
    folder: PreparedFolder,
    own: list[Path],
    workers: int | None,
) -> None:
    waiting = [scan for scan in scans if not features.finished(ScanStore(folder), scan.scan_id)]
    if done := len(scans) - len(waiting):
        print(f"{done} of {len(scans)} scans already have their multi-view features.")
    with _store_for({scan.scan_id for scan in waiting}, folder, own) as store:
        features.convert(store, waiting, workers)


@contextmanager
def _store_for(
    scan_ids: Collection[str], folder: PreparedFolder, own: list[Path]
) -> Iterator[ScanStore]:
    """No index, not even another data set's, may outlive the scans that it describes."""
    others = []
    for path in sorted(folder.root.glob(folder.index("*", "*").name)) if scan_ids else ():
        with suppress(InputError):  # no data set would read it either
            listed = [] if path in own else read_index(path)["data_list"]
            if any(record["scan_id"] in scan_ids for record in listed):
                others.append(path)
    try:
        yield ScanStore(folder, own + others)
    finally:
        for path in others:
            if not path.exists():
                print(f"Removed {path}, whose scans have changed. Convert that data set again.")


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
