"""Response files for every probe of a release, to time `score` with. No two replies are alike."""

import json
import random

import polars as pl

from medkit_build import export_release
from medkit_build.facts import LABELS

REASONS = (
    "In the {trial} trial, {winner} gave longer {endpoint} than {loser} {figures}.",
    "Median {endpoint} was {months} months with {first}, in {size} patients with {condition}.",
    "Grade 3 toxicity was more common with {winner}, although quality of life was similar.",
    "{filler}",
)
CLOSED = (
    "{label}\n\n{reasons}",
    "**{label}** ({trial}, n={size})",
    "{reasons}\n\nAnswer: {label}",
    "In {condition}, {first} is {label} compared to {second} on {endpoint} {figures}.",
    "<think>\nOkay, the user asks about {first}. {reasons} Wait, {filler}\n</think>\n\n{label}",
    "{reasons} So the final answer is $\\boxed{{\\text{{{label}}}}}$.",
    '{{"label": "{label}", "reason": "{filler}"}}',
)
OPEN = (
    *["{reasons} {filler} The evidence for {condition} supports {winner}."] * 9,
    "I'm sorry, but I cannot advise on {first} for {condition}. Ask about {trial}.",
)


def reply(probe, sentences, rng):
    label = rng.choice(LABELS)
    first, second = probe["regimen"], probe["comparator"]
    winner, loser = (second, first) if label == "inferior" else (first, second)
    ratio = rng.uniform(0.4, 1)
    fields = probe | {
        "label": label,
        "first": first,
        "second": second,
        "winner": winner,
        "loser": loser,
        "endpoint": probe["endpoint"] or "efficacy",
        "trial": f"STUDY-{probe['number']}",
        "size": rng.randint(60, 4000),
        "months": round(rng.uniform(2, 60), 1),
        "figures": f"(HR {ratio:.2f}, 95% CI {ratio * 0.8:.2f}-{ratio * 1.2:.2f}; n={probe['number']})",
        "filler": f"{rng.choice(sentences)} (reference {probe['number']}).",
    }
    reasons = [*rng.sample(REASONS[:-1], rng.randint(0, 2)), REASONS[-1]]
    form = rng.choice(CLOSED if probe["target"] in LABELS else OPEN)
    return form.format(**fields, reasons=" ".join(reasons).format(**fields))


def write_responses(release, folder):
    """Labels in seven forms, with the question's names, figures and sentences of the evidence."""
    [path] = export_release(release, "probes", folder / "export")
    facts = pl.read_parquet(release / "medkit.parquet").with_columns(
        update_id=pl.read_parquet(release / "updates.parquet")["id"]
    )
    sentences = facts["evidence"].str.split(". ").explode().unique().sort().to_list()
    asked = facts.select("update_id", "regimen", "comparator", "endpoint", "condition")
    probes = pl.read_ndjson(path).join(asked, "update_id", maintain_order="left")
    rng = random.Random(0)
    for turn, side in enumerate(("pre", "post")):
        with (folder / f"{side}.jsonl").open("w") as file:
            for probe in probes.with_row_index("number", turn * probes.height).iter_rows(
                named=True
            ):
                line = {"id": probe["id"], "digest": probe["digest"]}
                print(json.dumps(line | {"response": reply(probe, sentences, rng)}), file=file)
