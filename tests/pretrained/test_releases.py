import os
import subprocess
import sys
from urllib.parse import quote

import huggingface_hub
import pytest

from tests.file_server import file_server
from vote2cap_detr import Vote2CapInferencer
from vote2cap_detr.errors import InputError
from vote2cap_detr.pretrained import releases

VOCABULARY = "data/meta/ScanRefer_vocabulary.json"
# The hub's client reads its environment on import, so it gets a process of its own.
LOAD_TWICE = """
import sys
from vote2cap_detr import Vote2CapInferencer
from vote2cap_detr.pretrained import releases
releases.VOCABULARY_URL = sys.argv[1]
Vote2CapInferencer(device="cpu")
Vote2CapInferencer(device="cpu")
"""


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands for GitHub, and has no files yet. The hub is not to be reached."""
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *parts: tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with file_server() as running:
        monkeypatch.setattr(releases, "VOCABULARY_URL", f"{running.url}/words.json")
        yield running


def test_the_default_is_downloaded_converted_and_cached(
    server, shared, authors_checkpoint, tmp_path
):
    release = quote(f"/{releases.REPOSITORY}/resolve/main/{releases.RELEASES['vote2cap-pp-scst']}")
    server.files[release] = authors_checkpoint("v2").read_bytes()
    server.files["/words.json"] = (shared / VOCABULARY).read_bytes()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= dict(HF_HOME=str(tmp_path), HF_ENDPOINT=server.url)
    command = [sys.executable, "-c", LOAD_TWICE, releases.VOCABULARY_URL]
    subprocess.run(command, env=environment, check=True)
    assert release in server.requests
    assert server.requests.count("/words.json") == 1


def test_another_vocabulary_is_refused(server):
    server.files["/words.json"] = b"{}"
    with pytest.raises(InputError, match="SHA-256"):
        releases.read_weights("vote2cap-mle")


@pytest.mark.parametrize(("offline", "cause"), [(False, "404"), (True, "HF_HUB_OFFLINE")])
def test_a_failed_download_says_what_to_fetch(server, monkeypatch, offline, cause):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", offline)
    with pytest.raises(
        InputError, match=f"(?s){cause}.*RGB_NORMAL.pth.*--weights and --vocabulary"
    ):
        releases.read_weights("vote2cap-mle")


def test_an_unknown_name_lists_the_releases():
    with pytest.raises(InputError, match=r"no such file.*vote2cap-pp-scst"):
        releases.read_weights("vote2cap-best")


def test_the_authors_file_needs_its_vocabulary(shared, authors_checkpoint):
    with pytest.raises(InputError, match="--vocabulary"):
        releases.read_weights(authors_checkpoint("v1"))
    model = Vote2CapInferencer(authors_checkpoint("v1"), vocabulary=shared / VOCABULARY).model
    assert model.data_preprocessor.num_points == 40000


def test_our_own_checkpoint_takes_no_vocabulary(tiny_checkpoint):
    with pytest.raises(InputError, match="its own vocabulary"):
        releases.read_weights(tiny_checkpoint, "words.json")
