"""`--pre`: the untouched model's replies from another run, if this one would give the same."""

from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ..asking.store import Line, read_lines
from .asking import Asker
from .folder import RECORD, read_record
from .identity import differences, of_line
from .plan import CONTROL_PRE, PRE


def reusable_replies(source: Path, asker: Asker, askings: pl.DataFrame) -> dict[str, Line]:
    """By their probes' digests, from an experiment's folder or a file of `run`."""
    path, ours = source / PRE if source.is_dir() else source, asker.record

    def refusal(problem: str) -> MedkitError:
        return MedkitError(f"{path} {problem}. Leave --pre out.")

    if not path.is_file():
        raise refusal("is missing, and --pre takes an experiment's folder or a file of `run`")
    digests = dict(askings.filter(file=PRE).select("id", "digest").rows())
    lines = [line for line in read_lines(path) if line.id in digests]
    if not lines:
        raise refusal("answers none of the selected probes")
    if odd := [line.id for line in lines if line.digest != digests[line.id]]:
        raise refusal(f"answers another question for {odd[0]}, or has no digest to show which")
    stated = [of_line(line) for line in lines]
    same = ours.begins_as_its_model and all("server" in identity for identity in stated)
    if path.name == PRE and (path.parent / RECORD).exists():
        theirs = read_record(path.parent)
        stated.append(theirs.of_model())
        same = (theirs.of_method(), theirs.seed) == (ours.of_method(), ours.seed) or (
            theirs.begins_as_its_model and ours.begins_as_its_model
        )
        if (controls := path.parent / CONTROL_PRE).exists():
            lines += read_lines(controls)
    untouched = ours.of_model() | {"context": "none"}
    for identity in stated:
        if changed := differences(identity, untouched):
            raise refusal(f"is not of this model untouched: it has another {changed[0]}")
    replies = {line.digest: line for line in lines}
    # Only asking can show what a user's own code, or a change of its options, does.
    if not same and (probe := asker.disagrees(askings, replies)):
        raise refusal(f"is not of this model untouched, which answers {probe} otherwise")
    return replies
