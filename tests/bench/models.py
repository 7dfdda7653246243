"""The CPU time of answering closed probes with a local model, on one thread and without loading.

    python tests/bench/models.py RELEASE/medkit.parquet generate likelihood lm-eval

`lm-eval` needs that package. `generate` also runs with the Python of an earlier version.
"""

import argparse
import time

import polars as pl
import torch

from medkit_build.facts import LABELS
from medkit_build.methods.models import open_model

QUESTIONS = ("closed question 1", "closed question 2", "closed question 3", "closed question m")
MAX_TOKENS = 50


def ours(name, way):
    model = open_model(name, None, MAX_TOKENS, *([way] if way != "generate" else []))
    try:
        from medkit_build.evaluate.messages import Prompt
    except ModuleNotFoundError:
        return model.generate
    return lambda prompts: model.generate([Prompt(prompt, LABELS) for prompt in prompts])


def harness(name, way):
    """The requests of a `multiple_choice` task under --apply_chat_template."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(name, device="cpu", dtype="float32", batch_size=16)

    def answer(prompts):
        texts = [model.apply_chat_template([{"role": "user", "content": p}]) for p in prompts]
        pairs = [(text, label) for text in texts for label in LABELS]
        requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
        scores = [score for score, _ in model.loglikelihood(requests, disable_tqdm=True)]
        return [LABELS[best] for best in torch.tensor(scores).view(-1, len(LABELS)).argmax(1)]

    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("ways", nargs="+", choices=["generate", "likelihood", "lm-eval"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--updates", type=int, default=8)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = pl.read_parquet(arguments.table).sort("date", QUESTIONS[0]).tail(arguments.updates)
    prompts = [prompt for row in rows.select(QUESTIONS).rows() for prompt in row]
    for way in arguments.ways:
        answer = (harness if way == "lm-eval" else ours)(arguments.model, way)
        started = time.process_time()
        replies = answer(prompts)
        seconds = time.process_time() - started
        print(f"{way}: {seconds / len(prompts):.2f} s for each of {len(prompts)} probes")
        print([str(reply) for reply in replies], flush=True)


if __name__ == "__main__":
    main()
