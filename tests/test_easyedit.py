"""What `easyedit` hands to the library, which a stand-in records. Run by `make test-models`."""

import sys
from pathlib import Path

import polars as pl
import pytest

from medkit_build import MedkitError
from medkit_build.evaluate.messages import Prompt
from medkit_build.facts import LABELS
from medkit_build.methods.easyedit import EasyEdit

pytestmark = pytest.mark.models
pytest.importorskip("torch", reason="needs the `models` extra")

from tiny_models import make_checkpoint  # noqa: E402

LIBRARY = """
import torch

calls = []

class GraceHyperParams:
    from_hparams = classmethod(lambda kind, path: kind())

MEMITHyperParams = GraceHyperParams

class BatchEditor:
    is_batchable_method = staticmethod(lambda name: name == "MEMIT")

def change_weights(network, tokenizer, requests, hparams, copy):
    print("Editing")
    calls.append((tokenizer, requests))
    network.lm_head.weight.data.neg_()
    return network, {}

def add_a_layer(network, tokenizer, requests, hparams, copy):
    calls.append((tokenizer, requests))
    network.lm_head.key_id = 7
    return torch.nn.ModuleList([network]), {}
"""
ALGORITHMS = """
from easyeditor import add_a_layer, change_weights

ALG_DICT = {"GRACE": add_a_layer, "MEMIT": change_weights}
"""
BATCH = pl.DataFrame(
    {
        "closed question 1": ["How is A compared to B?", "How is C compared to D?"],
        "regimen": ["A", "C"],
        "comparator": ["B", "D"],
        "answer": ["superior", "inferior"],
    }
)
PROMPTS = [Prompt(question, LABELS) for question in BATCH["closed question 1"]]


@pytest.fixture
def start(monkeypatch):
    Path("easyeditor/util").mkdir(parents=True)
    Path("easyeditor/__init__.py").write_text(LIBRARY)
    Path("easyeditor/util/alg_dict.py").write_text(ALGORITHMS)
    Path("hparams.yaml").write_text("layers: [1]")
    monkeypatch.syspath_prepend(Path.cwd())
    model = make_checkpoint(Path("model"))
    return lambda editor, **options: EasyEdit(model, editor, "hparams.yaml", **options)


def calls():
    return sys.modules["easyeditor"].calls


def test_an_editor_gets_the_tokens_that_the_model_is_asked(start, capsys):
    method = start("MEMIT", max_tokens=4)
    before = method.answer(PROMPTS)
    method.integrate(BATCH)
    [(tokenizer, [request, _])] = calls()
    tokens = tokenizer.encode(request["prompt"])
    assert tokens == method.model.encode(PROMPTS[0])
    assert (request["subject"], request["target_new"]) == ("A compared to B", "superior<over>")
    assert tokenizer.pad_token_id not in tokens and tokenizer.padding_side == "right"
    assert method.answer(PROMPTS) != before
    assert capsys.readouterr().out == ""


def test_an_editor_with_its_own_layer_is_taught_and_asked_one_prompt_at_a_time(start):
    method, passes = start("GRACE", closed="likelihood"), []
    method.integrate(BATCH)
    assert [len(requests) for _, requests in calls()] == [1, 1]

    def note(head, arguments):
        if head.key_id == -1:
            passes.append(len(arguments[0]))
        head.key_id = 7

    method.model.network.lm_head.register_forward_pre_hook(note)
    assert {reply.removeprefix(" ") for reply in method.answer(PROMPTS)} <= set(LABELS)
    assert passes == [1, 1]


def test_a_second_run_finds_nothing_of_the_first_and_has_its_own_revision(start):
    first = start("MEMIT")
    first.integrate(BATCH)
    Path("hparams.yaml").write_text("layers: [0]")
    assert start("MEMIT").revision != first.revision
    assert calls() == []


def test_an_unknown_editor_is_refused(start):
    with pytest.raises(MedkitError, match="one of GRACE, MEMIT"):
        start("grace")


def test_without_the_library_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", [])
    with pytest.raises(MedkitError, match=r"Clone .*EasyEdit.*PYTHONPATH"):
        EasyEdit("model", "GRACE", "hparams.yaml")
