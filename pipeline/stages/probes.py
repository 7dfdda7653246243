"""Stage 4: the six probes that ask about the update itself, and their targets."""

import polars as pl

from ..facts import GROUND_TRUTH, inverse
from ..schema import OWN_PROBES, PROBE
from ..wording import Wording
from .result import Result


def probes(updates: pl.DataFrame, wording: Wording) -> Result:
    prompts = updates.select(
        "id",
        "answer",
        GROUND_TRUTH.alias(PROBE["compositional"].target),
        inverse(pl.col("answer")).alias(PROBE["relational"].target),
        *(wording[probe.name].alias(probe.question) for probe in OWN_PROBES),
    )
    return Result(prompts)
