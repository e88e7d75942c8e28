"""The authors' released models, and the weights that any name stands for."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from ..checkpoints.contents import Weights, checkpoint_errors
from ..compat.checkpoint_loading import load_from_local
from ..errors import InputError
from ..io.files import PathLike
from .conversion import convert_checkpoint, from_authors, is_authors_checkpoint

REPOSITORY = "CH3COOK/Vote2Cap-DETR-weights"
RELEASES = {
    "vote2cap-pp-scst": "vote2cap-detr++/scanrefer_scst_vote2cap_detr_pp_XYZ_RGB_NORMAL.pth",
    "vote2cap-pp-mle": "vote2cap-detr++/scanrefer_vote2cap_detr_pp_XYZ_RGB_NORMAL.pth",
    "vote2cap-scst": "vote2cap-detr/scanrefer_scst_vote2cap_detr_XYZ_RGB_NORMAL.pth",
    "vote2cap-mle": "vote2cap-detr/scanrefer_vote2cap_detr_XYZ_RGB_NORMAL.pth",
}
RELEASES |= {
    f"{name}-multiview": file.replace("_RGB_", "_MULTIVIEW_") for name, file in RELEASES.items()
}
DEFAULT_RELEASE, DEFAULT_MULTIVIEW_RELEASE = "vote2cap-pp-scst", "vote2cap-pp-scst-multiview"
VOCABULARY_URL = (
    "https://raw.githubusercontent.com/ch3cook-fdu/Vote2Cap-DETR/90d56dc"
    "/data/ScanRefer_vocabulary.json"
)
VOCABULARY_SHA256 = "5772c9abc1c20a98c327162fdd8196d109bfdb13cbc25fcdb84385b218534098"

_TIMEOUT_SECONDS = 20
_MAX_VOCABULARY_BYTES = 2**20


def read_weights(weights: PathLike, vocabulary: PathLike | None = None) -> Weights:
    """Of a release, of our checkpoint, or of the authors', which needs its `vocabulary`."""
    if weights in RELEASES:
        return load_from_local(fetch_release(str(weights), vocabulary))["state_dict"]
    path = Path(weights).expanduser()
    if not path.is_file():
        raise InputError(f"{weights}: no such file, nor a released model ({', '.join(RELEASES)}).")
    if path.suffix == ".py":
        raise InputError(f"{weights}: a config holds no weights. Name a checkpoint.")
    if is_authors_checkpoint(checkpoint := load_from_local(path)):
        with checkpoint_errors(path):
            return from_authors(checkpoint, vocabulary).state_dict()
    if vocabulary:
        raise InputError(f"{path}: carries its own vocabulary, so leave out --vocabulary.")
    return checkpoint.get("state_dict", {})


def fetch_release(name: str, vocabulary: PathLike | None = None) -> Path:
    """The release as one of our checkpoints, downloaded and converted on first use."""
    import huggingface_hub as hub  # slow to import, and needed only here

    converted = hub.cached_assets_path("vote2cap-detr", "releases", "1") / f"{name}.pth"
    if converted.is_file():
        return converted
    words = Path(vocabulary).read_bytes() if vocabulary else None
    try:
        if hub.constants.HF_HUB_OFFLINE and words is None:
            raise ConnectionError("HF_HUB_OFFLINE is set")
        if words is None:
            with urlopen(VOCABULARY_URL, timeout=_TIMEOUT_SECONDS) as response:
                words = response.read(_MAX_VOCABULARY_BYTES)
        _check_vocabulary(words, vocabulary or VOCABULARY_URL)
        original = hub.hf_hub_download(REPOSITORY, RELEASES[name])
    except InputError:
        raise
    except Exception as error:  # urllib and the hub's HTTP client have no error in common
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} could not be downloaded ({cause}). If this machine is offline, fetch\n"
            f"  {hub.hf_hub_url(REPOSITORY, RELEASES[name])}\n  {VOCABULARY_URL}\n"
            "elsewhere, and pass them as --weights and --vocabulary."
        ) from error
    with TemporaryDirectory() as folder:
        checked = Path(folder, "vocabulary.json")
        checked.write_bytes(words)
        convert_checkpoint(original, converted, checked)
    return converted


def _check_vocabulary(content: bytes, source: PathLike) -> None:
    if hashlib.sha256(content).hexdigest() != VOCABULARY_SHA256:
        raise InputError(f"{source}: not the released models' vocabulary (its SHA-256 differs).")
