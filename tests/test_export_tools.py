"""Each export in the tool that it is for. Run by `make test-exports`."""

import json

import pytest

from medkit_build import export_release, score_responses

pytestmark = pytest.mark.tools


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))


def test_lm_eval_runs_every_task(sample, tmp_path):
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    export_release(sample.folder, "lm-eval", tmp_path / "tasks")
    manager = TaskManager(include_path=str(tmp_path / "tasks"), include_defaults=False)
    results = simple_evaluate(
        model="dummy", tasks=["medkit"], task_manager=manager, bootstrap_iters=0
    )
    counts = [len(samples) for samples in results["samples"].values()]
    assert counts == [sample.manifest["statistics"]["updates"]] * 7
    assert 0 < results["results"]["medkit_update"]["acc,none"] < 1
    logged = results["samples"]["medkit_locality"]
    lines = (
        json.dumps(
            {"id": s["doc"]["id"], "digest": s["doc"]["digest"], "response": s["filtered_resps"][0]}
        )
        for s in logged
    )
    (file := tmp_path / "open.jsonl").write_text("\n".join(lines))
    assert score_responses(sample.folder, pre=file, post=file)["files"]["pre"]["answered"] == len(
        logged
    )


def test_inspect_scores_the_closed_probes(sample, tmp_path):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import json_dataset
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import choice
    from inspect_ai.solver import multiple_choice

    def always_c(*_):
        output = ModelOutput.from_content("mock", "ANSWER: C")
        output.usage = ModelUsage()  # Counting tokens would download a vocabulary.
        return output

    closed, opened = export_release(sample.folder, "inspect", "out", probes=["update", "locality"])
    task = Task(dataset=json_dataset(str(closed)), solver=multiple_choice(), scorer=choice())
    [log] = eval(task, model=get_model("mockllm/model", custom_outputs=always_c), display="none")
    accuracy = log.results.scores[0].metrics["accuracy"].value
    assert round(accuracy * 100, 1) == sample.manifest["statistics"]["no_difference_percent"]
    assert json_dataset(str(opened))[0].metadata["probe"] == "locality"


def test_beir_loads(sample):
    from beir.datasets.data_loader import GenericDataLoader

    export_release(sample.folder, "beir", "out")
    corpus, queries, qrels = GenericDataLoader("out").load()
    assert len(queries) == 7 * sample.manifest["statistics"]["updates"]
    assert all(document in corpus for relevant in qrels.values() for document in relevant)


@pytest.mark.parametrize(("to", "name"), [("sft", "sft"), ("sft", "evidence"), ("dpo", "dpo")])
def test_trl_trains_a_step(sample, to, name):
    import trl
    from datasets import load_dataset

    export_release(sample.folder, to, "out")
    rows = load_dataset("json", data_files=f"out/{name}.jsonl", split="train")
    trainer, config = {
        "sft": (trl.SFTTrainer, trl.SFTConfig),
        "dpo": (trl.DPOTrainer, trl.DPOConfig),
    }[to]
    settings = config(
        "trained", max_steps=1, use_cpu=True, bf16=False, report_to=[], save_strategy="no"
    )
    tokenizer = word_tokenizer()
    result = trainer(
        save_tiny_model(tokenizer), args=settings, train_dataset=rows, processing_class=tokenizer
    ).train()
    assert result.training_loss > 0


def word_tokenizer():
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    words = ["?", "<end>", "user", "assistant", "superior", "inferior", "no", "difference"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    template = (
        "{% for message in messages %}{{ message.role }} {{ message.content }} <end> {% endfor %}"
        "{% if add_generation_prompt %}assistant {% endif %}"
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<end>", pad_token="?", chat_template=template
    )


def save_tiny_model(tokenizer):
    """With random weights, so that the test downloads nothing."""
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    LlamaForCausalLM(config).save_pretrained("tiny")
    return "tiny"
