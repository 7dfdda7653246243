"""Short names for runs whose folders are named for all their settings."""

import re
from collections.abc import Sequence

LONGEST_SHORT_NAME = 24
# A number stays with its word, as in "lr5e-4" and "seed_1".
_PART = re.compile(r"([-_/, ]*)((?:[^-_/, ]|[-_ ](?=\d))+)")


def _shared_parts(names: Sequence[str]) -> set[str]:
    return set.intersection(*({part for _, part in _PART.findall(name)} for name in names))


def shared_name(names: Sequence[str]) -> str:
    """What the names of a run's seeds have in common: "lora" for "lora_seed1" and "lora_seed2"."""
    shared = _shared_parts(names)
    return _PART.sub(lambda part: part[0] if part[2] in shared else "", names[0]).strip("-_/, ")


def telling_names(names: Sequence[str]) -> list[str]:
    """Long names without the parts that all of them have, if that still tells them apart."""
    shared = _shared_parts(names)
    short = [" ".join(p for _, p in _PART.findall(name) if p not in shared) for name in names]
    # A name with spaces was written to be read.
    wanted = shared and any(len(name) > LONGEST_SHORT_NAME and " " not in name for name in names)
    return short if wanted and all(short) and len(set(short)) == len(names) else list(names)
