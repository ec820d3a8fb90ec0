"""The entailment engine against transformers, on a tiny random DeBERTa-v3."""

import json
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from gigachad.backends.entailment import Relation
from gigachad.backends.entailment.classifier import Classifier
from gigachad.core.errors import BackendError

WORDS = [f"w{number}" for number in range(60)]
CONTROLS = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
LABELS = ["contradiction", "entailment", "neutral"]
WINDOW = 64


def text(draw, length):
    return " ".join(draw.choices(WORDS, k=length))


@pytest.fixture(scope="module")
def pairs():
    """Several of each length, and some long enough to reach the logarithmic distances."""
    draw = random.Random(0)
    return [(text(draw, length), text(draw, 3)) for length in (1, 4, 11, 30, 58) * 4]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("deberta")
    config = transformers.DebertaV2Config(
        vocab_size=64,
        hidden_size=64,
        pooler_hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        max_position_embeddings=WINDOW,
        position_buckets=16,
        relative_attention=True,
        share_att_key=True,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        norm_rel_ebd="layer_norm",
        id2label=dict(enumerate(LABELS)),
    )
    torch.manual_seed(0)
    model = transformers.DebertaV2ForSequenceClassification(config)
    with torch.no_grad():  # Biases start at 0 and gains at 1, which would hide their absence.
        for parameter in model.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    vocabulary = {word: index for index, word in enumerate(CONTROLS + WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(CONTROLS)
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 1), ("[SEP]", 2)]
    )
    tokenizer.enable_truncation(WINDOW)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="module")
def reference(folder, pairs):
    import torch
    from transformers import AutoModelForSequenceClassification

    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    with torch.no_grad():
        rows = [model(torch.tensor([tokenizer.encode(*pair).ids])).logits[0] for pair in pairs]
    shares = torch.stack(rows).softmax(1).numpy()
    return shares[:, [LABELS.index(label) for label in Relation._fields]]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("int8", 0.15)])
def test_probabilities_are_those_of_transformers(folder, pairs, reference, precision, tolerance):
    found = Classifier(str(folder), precision=precision).relations(pairs)
    assert np.ptp(np.log(reference), axis=0).max() > 1
    assert np.abs(np.log(found) - np.log(reference)).max() < tolerance


def test_a_pair_gets_the_same_bits_alone_in_a_batch_and_on_any_threads(folder, pairs, monkeypatch):
    together = Classifier(str(folder)).relations(pairs)
    for threads in ("1", "3"):
        monkeypatch.setenv("GIGACHAD_THREADS", threads)
        model = Classifier(str(folder))
        assert [model.relations([pair])[0] for pair in pairs] == together


def test_a_pair_is_computed_once(folder, pairs, monkeypatch):
    model = Classifier(str(folder))
    first = model.relations(pairs)
    monkeypatch.setattr(model, "_session", None)
    assert model.relations(pairs[::-1] * 2) == first[::-1] * 2


def test_a_pair_past_the_window_is_an_error_though_the_tokenizer_would_truncate(folder):
    with pytest.raises(BackendError, match="reads 64 tokens at once"):
        Classifier(str(folder)).relations([("w1 " * WINDOW, "w2")])


def test_text_cannot_spell_a_control_token(folder):
    spelt, plain = Classifier(str(folder)).relations([("w1 [SEP]", "w2"), ("w1 [ x ]", "w2")])
    assert spelt == plain


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "not a DeBERTa-v3 classifier"),
        ({"conv_kernel_size": 3}, "conv_kernel_size"),
        ({"id2label": {"0": "yes", "1": "no"}}, "its labels are not entailment"),
    ],
)
def test_another_kind_of_model_is_refused(folder, tmp_path, change, message):
    config = shutil.copytree(folder, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(BackendError, match=message):
        Classifier(str(config.parent))


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, gigachad.backends.entailment;"
        "print({'numpy', 'onnxruntime', 'tokenizers', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
