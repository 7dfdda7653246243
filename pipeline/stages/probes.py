"""Stage 4: the probes that ask about the update itself, and their targets."""

import polars as pl

from ..facts import GROUND_TRUTH, inverse
from ..probes import OWN_PROBES, STATEMENT, SWAPPED_LABEL
from ..prompts.wording import Wording
from .result import Result


def probes(updates: pl.DataFrame, wording: Wording) -> Result:
    prompts = updates.select(
        "id",
        "answer",
        GROUND_TRUTH.alias(STATEMENT),
        inverse(pl.col("answer")).alias(SWAPPED_LABEL),
        *(wording[probe.name].alias(probe.question) for probe in OWN_PROBES),
    )
    return Result(prompts)
