"""The result of medkit-build diff, as text for people."""

from collections.abc import Iterator

from .build_text import Data, some, update_line

_TITLES = {
    "added": "Added",
    "split": "Of those, only split off by recoded contexts",
    "removed": "Removed",
    "merged": "Of those, only merged away by recoded contexts",
    "labels_changed": "Labels changed",
    "evidence_added": "Evidence added",
    "evidence_removed": "Evidence removed",
}


def diff_lines(diff: Data) -> Iterator[str]:
    if all(rules := diff["rules"]) and rules[0] != rules[1]:
        yield "The rules differ: {} -> {}".format(*rules)
    yield f"In both: {diff['paired']}"
    for key, title in _TITLES.items():
        yield f"{title}: {len(diff[key])}"
        yield from some(diff[key], _update, "--json lists all")
    yield f"Facing the other way: {len(diff['turned'])}"
    for column, changes in diff["values"].items():
        yield f"\nOld and new {column}:"
        yield from some(changes, _change, "--json lists all")
    if diff["columns"]:
        yield "\nChanged cells, apart from the direction:"
        yield from (f"{count:>7}  {column}" for column, count in diff["columns"].items())
    if diff["identical"]:
        yield "No differences."


def _update(row: Data) -> str:
    return update_line({**row, "condition": f"{row['condition']}, {row['context']}"})


def _change(change: Data) -> str:
    ids = change["ids"]
    old, new = ("nothing" if change[key] is None else repr(change[key]) for key in ("old", "new"))
    return f"{len(ids):>5}  {old} -> {new}" + (f"  ({ids[0]})" if len(ids) == 1 else "")
