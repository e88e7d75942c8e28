"""The cached, batched searches against plain ones that have no cache and never stop early."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.models import decoding
from vote2cap_detr.models.language_model import LanguageModel
from vote2cap_detr.text.vocabulary import EOS

WIDTH, WORDS, BEAMS = 8, 9, 3
seeds = st.integers(0, 10_000)
eos_biases = st.sampled_from([-30.0, 0.0, 2.0])


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def random_case(seed, eos_bias):
    torch.manual_seed(seed)
    model = LanguageModel(WIDTH, WORDS, 40, seed % 3 > 0, 2, 2, 0.0, init_std=0.5).eval()
    logits = model.logits
    model.logits = lambda hidden: logits(hidden) + eos_bias * (torch.arange(WORDS) == EOS)
    context = torch.randn(4, 5, WIDTH) if seed % 3 else None
    return model, torch.randn(4, 1 + seed % 2, WIDTH), context


def predictors(model, prefix, context):
    """For each object, a function from the words so far to the next word's logits."""
    for index in range(len(prefix)):
        prompt = prefix[index, None], None if context is None else context[index, None]
        yield lambda words, prompt=prompt: model.teacher_force(
            *prompt, torch.tensor([[[*words, 0]]])
        )[0, 0, -1]


def plain_beam_search(predict, steps):
    logits, words = predict([]).topk(BEAMS)
    live = list(zip(logits.log_softmax(0).tolist(), words[:, None].tolist(), strict=True))
    finished = []
    for step in range(1, steps):
        pairs = [
            (total + log_prob, [*sentence, word])
            for total, sentence in live
            for word, log_prob in enumerate(predict(sentence).log_softmax(0).tolist())
            if word == EOS or step < steps - 1
        ]
        best = sorted(pairs, reverse=True)[:BEAMS]
        finished += [(total / len(words), words) for total, words in best if words[-1] == EOS]
        live = [(total, words) for total, words in best if words[-1] != EOS]
    return sorted(finished, reverse=True)


@given(seeds, eos_biases, st.integers(2, 7), st.sampled_from([1, BEAMS]))
def test_beam_search_matches_the_plain_one(seed, eos_bias, steps, keep):
    case = random_case(seed, eos_bias)
    beams = decoding.beam_search(*case, steps, BEAMS, keep)
    for index, predict in enumerate(predictors(*case)):
        scores, sentences = zip(*plain_beam_search(predict, steps)[:keep], strict=True)
        found = zip(beams.words[index].tolist(), beams.lengths[index], strict=True)
        assert [words[:length] for words, length in found] == list(sentences)
        assert beams.scores[index].tolist() == pytest.approx(scores, abs=1e-4)


@given(seeds, eos_biases)
def test_greedy_search_matches_the_plain_one(seed, eos_bias):
    case = random_case(seed, eos_bias)
    for found, predict in zip(decoding.greedy_search(*case, 6), predictors(*case), strict=True):
        words = []
        while len(words) < 6 and EOS not in words:
            words.append(predict(words).argmax().item())
        assert found[: len(words)].tolist() == words


@given(seeds, eos_biases)
def test_teacher_forcing_gives_the_searched_scores(seed, eos_bias):
    model, *prompt = random_case(seed, eos_bias)
    beams = decoding.beam_search(model, *prompt, 6, BEAMS, BEAMS)
    scores = decoding.score_beams(model.teacher_force(*prompt, beams.words), beams)
    torch.testing.assert_close(scores, beams.scores, atol=1e-4, rtol=0)


def test_at_the_limit_a_beam_pays_for_its_eos_and_greedy_just_stops():
    case = random_case(0, eos_bias=-64.0)
    beams = decoding.beam_search(*case, 32, BEAMS, 1)
    assert (beams.lengths == 32).all()
    assert ((beams.words == EOS).nonzero()[:, 2] == 31).all()
    assert (beams.scores < -60 / 32).all()
    assert EOS not in decoding.greedy_search(*case, 32)


def test_stopping_early_saves_steps_and_changes_nothing(monkeypatch):
    model, *prompt = random_case(1, eos_bias=4.0)
    steps = []
    model.register_forward_hook(lambda *_: steps.append(1))
    early = decoding.beam_search(model, *prompt, 32, BEAMS, 1)
    assert len(steps) < 32
    monkeypatch.setattr(decoding, "is_capturing", lambda: True)
    torch.testing.assert_close(decoding.beam_search(model, *prompt, 32, BEAMS, 1), early)
