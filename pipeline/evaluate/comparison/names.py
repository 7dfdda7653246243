"""Short names for runs whose folders are named for all their settings."""

import re
from collections.abc import Sequence

LONGEST_SHORT_NAME = 24


def _parts(names: Sequence[str]) -> list[list[str]]:
    """A hyphen parts a name only if nothing else does, since it also stands in "lr5e-4"."""
    separator = "[_/, ]+" if any(re.search("[_/, ]", name) for name in names) else "-"
    return [re.split(separator, name) for name in names]


def shared_name(names: Sequence[str]) -> str:
    """What the names of a run's seeds have in common: "lora" for "lora_seed1" and "lora_seed2"."""
    first, *others = _parts(names)
    return " ".join(
        part for part in first if part.lower() != "seed" and all(part in other for other in others)
    )


def telling_names(names: Sequence[str]) -> list[str]:
    """Long names without the parts that all of them have, if that still tells them apart."""
    parts = _parts(names)
    shared = set(parts[0]).intersection(*parts)
    short = [" ".join(part for part in each if part not in shared) for each in parts]
    are_long = max(map(len, names)) > LONGEST_SHORT_NAME
    return short if are_long and all(short) and len(set(short)) == len(names) else list(names)
