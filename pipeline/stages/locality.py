"""Stage 6: give each update an unrelated partner, whose fact it should leave alone."""

import polars as pl

from ..facts import GROUND_TRUTH, face
from ..probes import PARTNER_PROBES, PARTNER_STATEMENT
from ..prompts.wording import VARIABLES, Wording
from .partners import draw_partners
from .result import Result


def locality(
    updates: pl.DataFrame, wording: Wording, seed: int, given: pl.DataFrame | None = None
) -> Result:
    """`given` fixes partners: id, locality_id, and `lead`, the partner's first treatment."""
    links = updates.select("id", lead=pl.lit(None, pl.String), locality_id=pl.lit(None, pl.String))
    if given is not None:
        links = links.update(given, on="id", maintain_order="left")
    links = links.with_columns(drawn=pl.col("locality_id").is_null())
    if links["drawn"].any():
        links = links.with_columns(pl.col("locality_id").fill_null(draw_partners(updates, seed)))
    partners = links.rename({"id": "asker", "locality_id": "id"}).join(
        updates.select(VARIABLES), "id"
    )
    asked = face(partners, pl.col("lead")).select(
        pl.col("asker").alias("id"),
        pl.col("id").alias("locality_id"),
        "drawn",
        *(wording[probe.name].alias(probe.question) for probe in PARTNER_PROBES),
        GROUND_TRUTH.alias(PARTNER_STATEMENT),
    )
    rows = updates.select("id").join(asked, "id", "left", maintain_order="left")
    alone = rows["locality_id"].null_count()
    note = f"{alone} updates have no eligible locality partner, so those cells are empty."
    return Result(rows, notes=(note,) if alone else ())
