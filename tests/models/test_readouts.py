import math
from itertools import pairwise

import pytest
import torch
from mmengine.dataset import pseudo_collate

from vote2cap_detr.errors import InputError
from vote2cap_detr.models import readouts
from vote2cap_detr.models.readouts import Readouts
from vote2cap_detr.ops.boxes import to_depth_boxes


def read_out(model, scans, **wanted):
    """Of the last scan, so that a wrong place in the batch shows."""
    scans[-1]["data_samples"].readouts = Readouts(**wanted)
    return model.test_step(pseudo_collate(scans))[-1].pred_instances_3d


def test_alternatives_start_with_the_caption_and_differ(model_and_scans):
    objects = read_out(*model_and_scans, num_captions=4)
    assert len(objects) > 1
    for caption, others in zip(objects.captions, objects.alternatives, strict=True):
        assert others[0].caption == caption
        assert len({other.caption for other in others}) == 4
        assert 0 < sum(other.probability for other in others) <= 1
        assert all(a.word_probability >= b.word_probability for a, b in pairwise(others))


def test_no_more_alternatives_come_than_the_search_finished(model_and_scans):
    model, scans = model_and_scans
    model.caption_head.max_steps, model.caption_head.beam_width = 3, 2
    for others in read_out(model, scans, num_captions=20).alternatives:
        assert 2 <= len(others) <= 4
        assert all(other.word_probability > 0 for other in others)


def test_a_captions_probability_is_that_of_its_words_and_its_end(model_and_scans):
    others = read_out(*model_and_scans, num_captions=3).alternatives[1]
    sentences = [[*other.caption.split(), "eos"] for other in others]
    fits = read_out(*model_and_scans, sentences=sentences).sentence_fits[1]
    assert fits.tolist() == pytest.approx([math.log(x.probability) for x in others], abs=1e-4)


def test_fits_do_not_depend_on_the_other_sentences_or_objects(model_and_scans, monkeypatch):
    words = model_and_scans[0].caption_head.vocabulary.words[4:]
    sentences = [words[n : n + 1 + n % 5] for n in range(11)]
    together = read_out(*model_and_scans, sentences=sentences).sentence_fits
    monkeypatch.setattr(readouts, "_SENTENCES_AT_ONCE", 1)
    monkeypatch.setattr(readouts, "_SENTENCES_PER_PROMPT", 1)
    alone = read_out(*model_and_scans, sentences=sentences[::-1]).sentence_fits.flip(1)
    assert len(alone) > 1
    torch.testing.assert_close(together, alone)


def test_unknown_words_and_those_past_the_longest_caption_do_not_count(model_and_scans):
    sentences = [["the"], ["the", "zzz"], ["the"] * 6, ["the"] * 500]
    fits = read_out(*model_and_scans, sentences=sentences).sentence_fits
    torch.testing.assert_close(fits[:, 0], fits[:, 1])
    torch.testing.assert_close(fits[:, 2], fits[:, 3])
    assert (fits[:, 2] < fits[:, 0]).all()


def test_features_are_those_that_the_captioner_reads(model_and_scans):
    model, scans = model_and_scans
    read = []
    model.caption_head.prefix.register_forward_pre_hook(lambda _, args: read.append(args[0]))
    objects = read_out(model, scans, features=True)
    assert objects.features.equal(read[0][-len(objects) :])
    tokens = scans[-1]["data_samples"].pred_tokens
    points = scans[-1]["inputs"]["points"][:, :3]
    assert (tokens.xyz[:, None] == points).all(2).any(1).all()
    assert tokens.features.shape == (len(tokens.xyz), model.encoder.width)


def test_no_objects_give_empty_readouts(model_and_scans):
    model, scans = model_and_scans
    scans[-1]["data_samples"].given_boxes = to_depth_boxes(torch.empty(0, 6))
    objects = read_out(model, scans, num_captions=2, sentences=[["a"]], features=True)
    assert (objects.alternatives, objects.sentence_fits.shape) == ([], (0, 1))


def test_a_detector_gives_features_but_no_sentences(model_and_scans):
    model, scans = model_and_scans
    model.caption_head = None
    assert read_out(model, scans, features=True).features.ndim == 2
    with pytest.raises(InputError, match="no captioner"):
        read_out(model, scans, num_captions=2)
