"""The results of medkit-build, as text for people."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..base.manifest import Manifest, MatchEntry
from ..evaluate.scoring.cells import percent
from .console import table

Data = Mapping[str, Any]
LISTED = 10
WIDTH = 100
_CHANGES = {
    "added": "Added",
    "split": "Of those, only split off by recoded contexts",
    "removed": "Removed",
    "merged": "Of those, only merged away by recoded contexts",
    "labels_changed": "Labels changed",
    "evidence_added": "Evidence added",
    "evidence_removed": "Evidence removed",
}


def _some(rows: Sequence[Any], line: Callable[[Any], str], whole: str = "--json") -> Iterator[str]:
    yield from (f"  {line(row)}" for row in rows[:LISTED])
    if len(rows) > LISTED:
        yield f"  ... and {len(rows) - LISTED} more ({whole} lists all)"


def _share(part: Any, whole: Any) -> str:
    return percent(part / whole if whole else None)


def _update(row: Data) -> str:
    study = f" {row['study']}:" if row["study"] else ""
    change = "".join(
        f" ({key.replace('_', ' ')} {row[key]})"
        for key in ("was", "pmids_added", "pmids_removed")
        if key in row
    )
    return (
        f"{row['id']}{study} {row['regimen']} {row['answer']} to {row['comparator']}, "
        f"{row['condition']}, {row['context']}, {row['endpoint'] or 'no endpoint'}{change}"
    )


def build_lines(manifest: Manifest, folder: object) -> Iterator[str]:
    figures, records = manifest["statistics"], manifest["records"]
    yield table(manifest["stages"])
    yield f"\nSource rows: {records['read']} read, {records['used']} used, {records['rejected']} rejected"
    yield "Documents: " + ", ".join(f"{n} {status}" for status, n in manifest["documents"].items())
    yield "Labels: " + ", ".join(
        f"{share}% {name.removesuffix('_percent').replace('_', ' ')}"
        for name, share in figures.items()
        if name.endswith("_percent")
    )
    yield (
        f"Support: the reporting sentence was found for {figures['supported']} updates "
        f"({_share(figures['supported'], figures['updates'])} of all; "
        f"{figures['with_numbers']} have numbers to look for)"
    )
    yield from _rules_lines(manifest)
    yield "Release: {name}, version {version}".format_map(manifest["release"])
    yield f"Wrote {figures['updates']} updates ({figures['conflicts']} in conflict) to {folder}"
    if manifest["snapshot"]["sample"]:
        yield "\nThis is a small sample with model-written summaries, not the benchmark. For that, run"
        yield "  make build SNAPSHOT=2026-03-12    (or: medkit-build --snapshot 2026-03-12)"
    if manifest["match"]:
        yield from _match_lines(manifest["match"])


def _rules_lines(manifest: Manifest) -> Iterator[str]:
    from ..facts import VERDICTS  # It brings polars, which --help does without.

    rules, figures = manifest["rules"], manifest["statistics"]
    base = rules["extends"] or rules["name"]
    own = f"{rules['name']}, which extends " if rules["extends"] else ""
    if base == "corrected":
        yield f"Rules: {own}corrected (what the trials found; --rules paper gives the published rules)"
        return
    yield f"Rules: {own}paper (the published rules, faults included; --rules corrected mends them)"
    yield "Verdicts: " + ", ".join(f"{figures[verdict]} {verdict}" for verdict in VERDICTS)


def _match_lines(match: MatchEntry) -> Iterator[str]:
    cells, paired = match["identical_cells"].items(), match["paired"]
    yield ""
    yield table({"column": name, "identical": count, "of": paired} for name, count in cells)
    for rows, title, line in (
        (match["differing_ids"], "With a cell that differs", str),
        (match["only_in_build"], "Only in this build", _update),
        (match["only_in_release"], "Only in the release", _update),
    ):
        yield f"{title}: {len(rows)}"
        yield from _some(rows, line, "manifest.json")
    if spaced := match["whitespace_only_ids"]:
        yield f"{len(spaced)} of the differing updates differ in whitespace only, as around a name."
    yield (
        "Every cell is identical." if match["identical"] else "The build differs from the release."
    )


def diff_lines(diff: Data) -> Iterator[str]:
    if all(rules := diff["rules"]) and rules[0] != rules[1]:
        yield "The rules differ: {} -> {}".format(*rules)
    yield f"In both: {diff['paired']}"
    for key, title in _CHANGES.items():
        yield f"{title}: {len(diff[key])}"
        yield from _some(diff[key], _update)
    yield f"Facing the other way: {len(diff['turned'])}"
    for column, changes in diff["values"].items():
        yield f"\nOld and new {column}:"
        yield from _some(changes, _change)
    if diff["columns"]:
        yield "\nChanged cells, apart from the direction:"
        yield from (f"{count:>7}  {column}" for column, count in diff["columns"].items())
    if diff["identical"]:
        yield "No differences."


def _change(change: Data) -> str:
    ids = change["ids"]
    old, new = ("nothing" if change[key] is None else repr(change[key]) for key in ("old", "new"))
    return f"{len(ids):>5}  {old} -> {new}" + (f"  ({ids[0]})" if len(ids) == 1 else "")


def _finding(finding: Data) -> str:
    return f"- {finding['id'] or '(no update)'} {finding['study']}: {finding['detail']}"


def audit_lines(audit: Data) -> Iterator[str]:
    yield f"{audit['updates']} updates\n"
    for check in audit["checks"].values():
        count = "not checked" if check["count"] is None else check["count"]
        yield f"{check['title']}: {count}" + (f" ({check['note']})" if check["note"] else "")
        yield textwrap.fill(check["meaning"], WIDTH, initial_indent="  ", subsequent_indent="  ")
        yield from _some(check["findings"], _finding)
        yield ""
    yield table(
        {
            "guesser": name,
            "accuracy": _share(score["right"], audit["updates"]),
            "applies to": score["applies_to"],
            "accuracy there": _share(score["right_there"], score["applies_to"]),
        }
        for name, score in audit["guessers"].items()
    )


def verify_lines(lines: Sequence[Data]) -> Iterator[str]:
    for line in lines:
        verdict = "ok     " if line["ok"] else "DIFFERS"
        built = "" if line["ok"] else f", built {line['built']}"
        yield f"{verdict} {line['rules']} {line['figure']}: expected {line['expected']}{built}"
    yield f"{sum(line['ok'] for line in lines)} of {len(lines)} figures agree."
