import numpy as np
import pytest

from tests.simulated_runs import simulate_run
from vote2cap_detr.analysis.assessment import assess
from vote2cap_detr.analysis.breakdowns import by_class, by_size, variety
from vote2cap_detr.analysis.examples import worst
from vote2cap_detr.analysis.losses import find_losses
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.scoring.offline import read_run, score_run
from vote2cap_detr.text.scorers import CaptionScorer


@pytest.fixture
def assessed(rooms, tmp_path):
    """A simulated run with the given faults, on objects that have one description each."""
    index = read_json(rooms / "scanrefer_val.json")
    for item in (item for scan in index["data_list"] for item in scan["objects"]):
        del item["descriptions"][1:]
    write_json(tmp_path / "scanrefer_val.json", index)

    def simulate(**faults):
        simulate_run(tmp_path, tmp_path, **dict(miss=0, shift=0, slip=0) | faults)
        return assess([read_run(tmp_path, tmp_path)], CaptionScorer("CIDEr"))[0]

    return simulate


@pytest.mark.parametrize(
    ("faults", "cause", "outcome"),
    [
        (dict(miss=0.4), "missed", "missed"),
        (dict(shift=0.11), "loose", "loose"),
        (dict(slip=0.3), "wording", "found"),
    ],
)
def test_each_fault_is_blamed_on_its_cause(assessed, faults, cause, outcome):
    run = assessed(**faults)
    losses = find_losses(run)
    means = {name: values.mean() for name, values in losses._asdict().items()}
    assert means[cause] > 0.2
    assert means["scored"] + means[cause] == pytest.approx(10, abs=0.01)
    assert [kind for kind, chosen in worst(run, losses).items() if chosen] == [outcome]


def test_with_all_faults_the_parts_add_up(assessed):
    run = assessed(miss=0.3, shift=0.15, slip=0.3)
    losses, scores = find_losses(run), score_run(run.run, CaptionScorer("CIDEr")).values
    assert np.min(losses) >= 0
    assert np.sum(losses, axis=0) == pytest.approx(10)
    assert losses.loose.mean() == pytest.approx(scores["CIDEr_0.25"] - scores["CIDEr_0.50"])
    for groups in by_class(run), by_size(run):
        assert sum(group.objects for group in groups.values()) == len(run.objects)
        total = sum(group.described * group.figures["CIDEr_0.50"] for group in groups.values())
        assert total / len(run.objects) == pytest.approx(scores["CIDEr_0.50"])
    for name, group in by_class(run).items():
        assert group.figures["AP_0.50"] == scores[f"{name}_AP_0.50"]


def test_variety():
    found = variety([["a", "red", "chair"], ["a", " ", "red", "chair"], ["a", "sofa"], []])
    assert found[:4] == (4, 3, 4, 2)
    assert found.commonest[0] == ("a red chair", 2)
