"""Local models, on tiny random checkpoints and with no network. Run by `make test-models`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from medkit_build import MedkitError
from medkit_build.evaluate.messages import Prompt
from medkit_build.evaluate.scoring.reasoning import without_reasoning
from medkit_build.facts import LABELS
from medkit_build.methods.ft import LayerTuning
from medkit_build.methods.lora import LoraTraining
from medkit_build.methods.models import open_model, open_trainable
from medkit_build.methods.search import MeaningSearch

pytestmark = pytest.mark.models
torch = pytest.importorskip("torch", reason="needs the `models` extra")

from tiny_models import (  # noqa: E402
    FAMILIES,
    QUESTION,
    make_checkpoint,
    make_it_say,
    make_tokenizer,
    template,
)

DRUGS = ("A", "Cisplatin", "Docetaxel and prednisone", "R-CHOP, then rituximab for two years")
MODES = ("generate", "likelihood")
PROMPTS = [Prompt(QUESTION.format(drug), LABELS) for drug in DRUGS]


@pytest.fixture(scope="module", params=FAMILIES)
def checkpoint(request, tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("model"), request.param)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("model"))


def with_template(chat_template, max_tokens=40, **options):
    folder = make_checkpoint(Path("model"), chat_template=chat_template)
    return open_trainable(folder, max_tokens=max_tokens, **options)


def batch_of(prompts, labels):
    return pl.DataFrame({"closed question 1": list(map(str, prompts)), "answer": list(labels)})


def plain_loss(model, prompt, reply):
    """The summed loss on a reply's tokens as transformers gives it: no cache and no padding."""
    asked, labels = model.encode(prompt), reply
    if not model.network.config.is_encoder_decoder:
        asked, labels = asked + reply, [-100] * len(asked) + reply
    asked, labels = torch.tensor([asked]), torch.tensor([labels])
    device = model.network.device
    return model.network(input_ids=asked.to(device), labels=labels.to(device)).loss * len(reply)


def test_replies_are_those_of_plain_greedy_generation(checkpoint):
    model = open_trainable(checkpoint, max_tokens=6, dtype="float32")
    for prompt, reply in zip(PROMPTS, model.generate(PROMPTS), strict=True):
        asked = torch.tensor([model.encode(prompt)], device=model.network.device)
        [tokens] = model.network.generate(asked, max_new_tokens=6, do_sample=False, eos_token_id=2)
        tokens = tokens[1 if model.network.config.is_encoder_decoder else asked.shape[1] :]
        assert reply == model.tokenizer.decode(tokens).split("</s>")[0].split("<over>")[0]


def test_losses_and_their_gradients_are_those_of_plain_passes(checkpoint):
    model = open_trainable(checkpoint, dtype="float32")
    lessons = list(zip(PROMPTS, [*LABELS, "a longer reply"], strict=True))
    replies = [model.encode_reply(reply) for _, reply in lessons]
    plain = torch.stack(
        [plain_loss(model, p, r) / len(r) for p, r in zip(PROMPTS, replies, strict=True)]
    )
    losses, weight = model.losses(lessons), next(model.feed_forward(0).parameters())
    torch.testing.assert_close(losses, plain, atol=1e-3, rtol=1e-3)
    gradients = [torch.autograd.grad(loss.sum(), weight) for loss in (losses, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)


def test_likelihood_picks_the_choice_that_is_likeliest_as_a_whole(checkpoint):
    model = open_trainable(checkpoint, closed="likelihood", dtype="float32")
    choices = ("x y", "x z", "q y", "z x")
    tokens = {choice: model._turns.encode_reply(choice) for choice in choices}
    expected = [min(choices, key=lambda c: plain_loss(model, p, tokens[c])) for p in PROMPTS]
    assert model.generate([Prompt(prompt, choices) for prompt in PROMPTS]) == expected


@pytest.mark.parametrize("method", [LayerTuning, LoraTraining])
def test_a_taught_model_gives_the_label_and_ends_its_turn(checkpoint, method):
    options = {"max_change": 100} if method is LayerTuning else {}
    learner = method(checkpoint, lr=2e-2, epochs=40, max_tokens=12, **options)
    learner.integrate(batch_of(PROMPTS[:1], ["inferior"]))
    [reply] = learner.answer(PROMPTS[:1])
    assert (reply.strip(), reply.cut_off) == ("inferior", False)


def test_ft_tunes_the_feed_forward_weights_of_one_decoder_layer(checkpoint):
    network = LayerTuning(checkpoint, layer=1).model.network
    tuned = [name for name, weight in network.named_parameters() if weight.requires_grad]
    assert len(tuned) >= 2
    for name in tuned:
        assert ".1." in name and not any(part in name for part in ("vision", "encoder"))
        assert any(part in name for part in (".mlp.", ".fc1.", ".fc2.", ".layer.2."))


def test_what_prompts_share_is_read_once(llama):
    model, read = open_trainable(llama, closed="likelihood"), []
    model.network.get_input_embeddings().register_forward_hook(
        lambda _, tokens, output: read.append(tokens[0].numel())
    )
    model.generate(PROMPTS * 2)
    assert sum(read) < 0.75 * sum(len(model.encode(prompt)) for prompt in PROMPTS)


def test_likelihood_leaves_open_probes_to_generation_and_needs_a_local_model(llama):
    replies = [open_model(llama, None, 5, closed).generate(["Why?"]) for closed in MODES]
    assert replies[0] == replies[1]
    with pytest.raises(MedkitError, match="server can only generate"):
        open_model("m", "http://127.0.0.1:1", closed="likelihood")
    with pytest.raises(MedkitError, match="generate, likelihood"):
        open_model(llama, closed="likely")


def test_only_the_stop_tokens_of_a_checkpoint_are_inherited(llama):
    odd = {"repetition_penalty": 5.0, "no_repeat_ngram_size": 1, "do_sample": True}
    odd |= {"min_new_tokens": 9, "suppress_tokens": list(range(9, 300)), "eos_token_id": [2, 4]}
    model = open_trainable(make_checkpoint(Path("odd"), **odd), max_tokens=8)
    assert model.generate(PROMPTS) == open_model(llama, max_tokens=8).generate(PROMPTS)
    make_it_say(model, "yes<turn>more")
    assert model.generate(["Well?"]) == ["yes"]


@pytest.mark.parametrize(
    ("chat_template", "end"),
    [
        (template(), "<over>"),
        (template(end=" </s>"), " </s>"),
        (template(end="<over>\n</s>"), "<over>"),
        (template(end="\n<over>"), "\n<over>"),
        (template(end="<|done|>\n"), "<|done|>"),
        (template(end=""), "<user>"),
        (template(end="\n\n").replace("<user>", "User: "), "\n\nUser:"),
        ("{{ messages[0].content }} Reply:", "</s>"),
    ],
)
def test_teaching_and_answering_end_as_the_template_ends_a_turn(chat_template, end):
    model = with_template(chat_template)
    assert model.tokenizer.decode(model.encode_reply("superior")) == f"superior{end}"
    make_it_say(model, f"yes{end} and on")
    [reply] = model.generate(["Well?"])
    assert (reply.strip(), reply.cut_off) == ("yes", False)


def test_a_lesson_has_the_tokens_of_the_templates_own_dialogue(checkpoint):
    model = open_trainable(checkpoint)
    lesson = model.encode("Well?") + model.encode_reply("superior")
    if model.tokenizer.chat_template:
        turns = [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": "superior"}]
        assert model.tokenizer.apply_chat_template(turns)["input_ids"][: len(lesson)] == lesson
    elif not model.network.config.is_encoder_decoder:
        assert model.tokenizer.encode("Well? superior</s>") == lesson


@pytest.mark.parametrize(
    ("asking", "answered", "header"),
    [
        ("{% if enable_thinking is false %}<think></think>{% endif %}", "", "<think></think>"),
        ("{% if thinking is not false %}<think>{% endif %}", "", ""),
        ("<think>\n", "", "<think>\n\n</think>\n\n"),
        ("<think>\n", "<think>\n</think>", "<think>\n</think>"),
        ("[THINK]", "", "[THINK][/THINK]"),
        ("<|begin_of_thought|>", "", "<|begin_of_thought|><|end_of_thought|>"),
        ("<muse>{# up to </muse> #}", "", "<muse></muse>"),
        ("</think>", "", "</think>"),
        ("<think>\n\n</think>\n\n", "", "<think>\n\n</think>\n\n"),
        ("<|channel>thought\n<channel|>", "", "<|channel>thought\n<channel|>"),
        ("", "<|channel|>final<|message|>", "<|channel|>final<|message|>"),
    ],
)
def test_thinking_is_off_where_it_can_be(asking, answered, header):
    model = with_template(template(asking, answered))
    assert model.render("Well?").endswith(f"<turn>model:{header}")
    make_it_say(model, "superior<over>")
    assert model.generate(PROMPTS[:1]) == ["superior"]


@pytest.mark.parametrize("user_ends", ["<over>", "<|im_end|>", "<|end|>"])
@pytest.mark.parametrize(
    ("asking", "said", "label"),
    [
        ("", "<think>The answer is superior. It is so because", None),
        ("", "<think>superior</think>inferior<over>", "inferior"),
        ("", "<think>superior<over>", None),
        ("<|channel|>analysis<|message|>", "superior. It is so because", None),
        ("<|channel|>analysis<|message|>", "superior.<|channel|>final inferior<over>", "inferior"),
    ],
)
def test_reasoning_is_never_the_answer(asking, said, label, user_ends):
    model = with_template(template(asking).replace("<over>", user_ends, 1), max_tokens=60)
    make_it_say(model, said + " x")
    [reply] = model.generate(PROMPTS[:1])
    assert without_reasoning(pl.Series([str(reply)]))[0] == label
    assert reply.cut_off == ("<over>" not in said)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("superior. The first treatment does better", "superior."),
        ("**No difference**\n\nThe trials do not separate", "**No difference**\n"),
        ("The answer is inferior.\nQuestion: Is the first", "The answer is inferior."),
        ("superior\ninferior\nno difference<over>", "superior\ninferior\nno difference"),
        ("superior. Wait, no: inferior.<over>", "superior. Wait, no: inferior."),
        ("Superior results were not shown.<over>", "Superior results were not shown."),
    ],
)
def test_a_closed_reply_stops_once_its_answer_is_complete(llama, said, kept):
    model = open_trainable(llama, max_tokens=100)
    passes = make_it_say(model, said)
    [reply] = model.generate(PROMPTS[:1])
    assert (reply, reply.cut_off) == (kept, False)
    assert len(passes) <= len(model.tokenizer.encode(said))


def test_a_templates_date_is_the_same_every_day():
    model = with_template(template(start="{{ strftime_now('%d %b %Y') }}"))
    assert model.render("Well?").startswith("01 Jan 2025")


def test_a_template_that_is_kept_apart_from_the_tokenizer_is_used():
    folder = Path(make_checkpoint(Path("model"), "mistral 3"))
    kept = folder / "chat_template.jinja"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": kept.read_text()}))
    kept.unlink()
    assert open_trainable(str(folder)).render("Well?") == "<s>[INST] Well? [/INST]"


def test_a_long_prompt_loses_its_worst_evidence_and_is_marked(llama):
    model = open_trainable(llama, max_tokens=4)
    best, second, worst = "BEST " * 30, "NEXT " * 30, "WORST " * 60
    fitting = PROMPTS[0].with_evidence([best, second])
    too_long = PROMPTS[0].with_evidence([best, second, worst])
    assert model.encode(too_long) == model.encode(fitting)
    assert [reply.prompt_cut for reply in model.generate([fitting, too_long])] == [False, True]
    for prompt in (PROMPTS[0].with_evidence([best + worst * 3, second]), too_long + PROMPTS[0]):
        tokens = model.encode(prompt)
        assert 500 < len(tokens) <= 508
        assert model.tokenizer.decode(tokens).startswith(f"<s><user>Evidence:\n{best}")
        assert model.tokenizer.decode(tokens).endswith(f"{PROMPTS[0]}<over>\n<turn>model:")


def test_no_reply_outlives_a_change_of_the_weights(llama):
    model = open_trainable(llama, max_tokens=5)
    before = model.generate(PROMPTS)
    model.network.get_output_embeddings().weight.data.neg_()
    assert all(old != new for old, new in zip(before, model.generate(PROMPTS), strict=True))


def test_the_revision_follows_a_folders_content_and_the_precision(llama):
    same, other = make_checkpoint(Path("same")), make_checkpoint(Path("other"), "qwen")
    assert open_model(llama).revision == open_model(same).revision != open_model(other).revision
    assert len({open_trainable(llama, dtype=d).revision for d in ("float32", "bfloat16")}) == 2


def test_trained_weights_are_kept_in_float32(llama):
    model = open_trainable(llama, max_tokens=3, dtype="bfloat16")
    model.network.requires_grad_(False)
    weight = next(model.feed_forward().requires_grad_(True).parameters())
    start = weight.detach().float()
    model.train([(PROMPTS[0], "superior")], epochs=1, lr=5e-5)
    assert (weight != start).float().mean() > 0.99
    assert model.network.get_input_embeddings().weight.dtype == torch.bfloat16
    assert len(model.generate(PROMPTS)) == len(PROMPTS)


def test_ft_stays_near_its_starting_weights_over_all_batches(llama):
    learner = LayerTuning(llama, lr=1e-2, epochs=3, max_change=0.05)
    weight = next(learner.model.feed_forward().parameters())
    start = weight.detach().float().clone()
    for prompt in PROMPTS:
        learner.integrate(batch_of([prompt], ["superior"]))
    assert (weight - start).abs().max().item() == pytest.approx(0.05 * 0.2, rel=0.1)


@pytest.mark.parametrize(("rehearse", "remembers"), [(0, False), (2, True)])
def test_rehearsal_keeps_lora_from_repeating_the_last_label(llama, rehearse, remembers):
    torch.manual_seed(0)
    learner = LoraTraining(llama, lr=1e-2, epochs=40, rehearse=rehearse, closed="likelihood")
    for prompt, label in zip(PROMPTS, LABELS, strict=False):
        learner.integrate(batch_of([prompt], [label]))
    assert (learner.answer(PROMPTS[:3]) == list(LABELS)) == remembers


def test_lora_does_not_rehearse_an_answer_that_was_revised(llama):
    learner = LoraTraining(llama, epochs=1)
    for label in LABELS:
        learner.integrate(batch_of(PROMPTS[:1], [label]))
    assert learner.model._taught == [(PROMPTS[0], LABELS[-1])]


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_lora_learns_plain_text(family):
    learner = LoraTraining(make_checkpoint(Path("model"), family), teach="evidence", epochs=1)
    texts = ["A beat B.", "A long abstract. " * 60]
    before = learner.model.losses([(None, text) for text in texts]).detach()
    learner.integrate(pl.DataFrame({"evidence": texts}))
    assert (learner.model.losses([(None, text) for text in texts]) < before).all()


def test_a_seed_gives_the_same_run_in_a_new_process(sample, llama):
    command = [sys.executable, "-c", "from medkit_build.cli.evaluate import main; main()"]
    command += ["experiment", sample.folder, "--since", "2024-01-01", "--probe", "update"]
    command += ["--method", "lora", "--model", llama, "--option", "max_tokens=6"]
    command += ["--option", "epochs=1", "--option", "lr=0.01"]
    runs = [subprocess.Popen([*command, "--out", out]) for out in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert Path("a/final.jsonl").read_text() == Path("b/final.jsonl").read_text()


def test_dense_searches_all_of_a_long_text():
    import transformers

    sizes = {"hidden_size": 64, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=512, num_hidden_layers=1, max_position_embeddings=32, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained("encoder")
    tokenizer = make_tokenizer(None)
    tokenizer.pad_token = "<pad>"
    tokenizer.save_pretrained("encoder")
    texts = ["The first treatment does better. " * 20 + name * 9 for name in ("XQ ", "ZK ", "JW ")]
    search = MeaningSearch("encoder", top_k=1)
    search.add(["short", *texts[:2]])
    search.add(texts[2:])
    for text in texts:
        assert text in search.put_before([text[-9:]])[0]


def test_the_manuals_editor_and_sweep_run(sample, llama):
    manual = (Path(__file__).parents[1] / "docs/methods.md").read_text(encoding="utf-8")
    editor, sweep = re.findall(r"(?ms)^```py\n(.*?)^```", manual)
    names = {}
    exec(editor, names)
    learner, lessons = names["SignStep"](llama), [(PROMPTS[0], "superior")]
    before = learner.model.losses(lessons).item()
    learner.integrate(batch_of(PROMPTS[:1], ["superior"]))
    assert learner.model.losses(lessons).item() < before
    sweep = sweep.replace("output/2026-03-12", str(sample.folder))
    exec(sweep.replace("HuggingFaceTB/SmolLM2-135M-Instruct", llama), names)
    assert names["scores"]["net"] is not None
