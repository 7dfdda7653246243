"""The methods on real models, briefly. Run by `make test-models`, which downloads about 700 MB."""

import os

import pytest

from medkit_build import Selection, compare_experiments, run_experiment

pytestmark = pytest.mark.models
HUB = os.environ.get("HF_ENDPOINT")
MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small")


@pytest.fixture(autouse=True)
def real_hub(isolated, monkeypatch):
    if HUB:
        monkeypatch.setenv("HF_ENDPOINT", HUB)
    else:
        monkeypatch.delenv("HF_ENDPOINT")


def update_scores(sample, method, model, **options):
    folder = run_experiment(
        sample.folder,
        method,
        "run",
        model=model,
        options={"max_tokens": 12, **options},
        selection=Selection(where="study in ('CLOT', '20020408')"),
        probes=["update"],
    )
    return compare_experiments([folder])["runs"][0]["probes"]["update"]


@pytest.mark.parametrize("method", ["none", "bm25", "dense", "memory"])
def test_a_method_without_weights_answers_every_probe(sample, method):
    scores = update_scores(sample, method, MODELS[1])
    assert (scores["n"], scores["post_unclear"]) == (2, 0)
    assert method != "none" or scores["pre"] == scores["post"] == scores["final"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", ["ft", "lora"])
def test_a_trained_method_learns_what_it_is_taught(sample, method, model):
    assert update_scores(sample, method, model, lr=2e-3, epochs=25)["post"] == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("teach", ["statement", "evidence"])
def test_lora_takes_plain_text(sample, teach, model):
    assert update_scores(sample, "lora", model, teach=teach, epochs=1)["n"] == 2


@pytest.mark.parametrize("model", MODELS)
def test_a_reply_does_not_depend_on_the_prompts_beside_it(model):
    from medkit_build.methods.models import open_model

    prompts = ["Name a colour.", "What is the capital of France? Answer in one word, please."]
    together = open_model(model, max_tokens=8).generate(prompts)
    alone = open_model(model, max_tokens=8)
    assert together == [alone.generate([prompt])[0] for prompt in prompts]
