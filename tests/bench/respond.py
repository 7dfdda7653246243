"""Response files for every probe of a release, to time `score` with."""

import polars as pl

from medkit_build import export_release
from medkit_build.facts import LABELS


def write_responses(release, folder):
    """A closed reply is a label or a sentence that ends in one. An open reply has its own text."""
    [path] = export_release(release, "probes", folder / "export")
    probes = pl.read_ndjson(path)
    closed = pl.col("target").is_in(LABELS)
    guess = (pl.int_range(pl.len()) % 3).replace_strict(range(3), LABELS)
    replies = {
        "pre": pl.when(closed).then(pl.format("The answer is **{}**.", guess)),
        "post": pl.when(closed).then("target"),
    }
    for side, reply in replies.items():
        response = reply.otherwise(pl.format("Trials found {}.", "target"))
        probes.select("id", "digest", response=response).write_ndjson(folder / f"{side}.jsonl")
