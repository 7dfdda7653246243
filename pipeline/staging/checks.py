"""What must hold of each staged table, as SQL that finds the rows where it does not."""

from ..facts import INFERIOR, SUPERIOR
from ..probes import OWN_PROBES, PROBE
from ..schema import BENCHMARK, UPDATES
from .store import quoted

_COLUMNS = {column.name: column for column in (*UPDATES, *BENCHMARK)}
_RELATIONAL = quoted(PROBE["relational"].target, '"')


def _unique(key: str) -> dict[str, str]:
    return {"unique keys": f"select {key} from stored group by all having count(*) > 1"}


def _allowed(name: str, key: str = "id") -> dict[str, str]:
    values = ", ".join(map(quoted, _COLUMNS[name].allowed))
    where = f"coalesce({quoted(name, chr(34))}, '') not in ({values})"
    return {f"allowed labels in {name}": f"select {key} from stored where {where}"}


def _blank(name: str) -> str:
    return f"not regexp_matches(coalesce({quoted(name, chr(34))}, ''), '\\S')"


def _never(claim: str, offence: str) -> dict[str, str]:
    return {claim: f"select id from stored where {offence}"}


CHECKS = {
    "extract": _unique("source_row, part") | _allowed("answer", "source_row"),
    "canonicalize": _unique("id")
    | _allowed("answer")
    | _never("two treatments", "regimen = comparator"),
    "evidence": _unique("id") | _never("no update without evidence", _blank("pmids")),
    "match": _unique("id"),
    "probes": _unique("id")
    | _never("no empty prompt", " or ".join(_blank(probe.question) for probe in OWN_PROBES))
    | _never(
        "the relational answer is the inverse",
        f"{_RELATIONAL} is distinct from case answer when '{SUPERIOR}' then '{INFERIOR}' "
        f"when '{INFERIOR}' then '{SUPERIOR}' else answer end",
    ),
    "conflicts": _unique("id") | _never("every update has a flag", "conflicting_edit is null"),
    "locality": _unique("id")
    | _never("no empty prompt", f"locality_id is not null and {_blank(PROBE['locality'].question)}")
    | _never("partners exist", "locality_id not in (select id from stored)"),
    "rejects": {
        "used plus rejected equals read": """
            select source_row from results full join (
                select distinct unnest(source_rows) as source_row, 1 as seen
                from canonicalize semi join locality using (id)
                union all select source_row, 1 from stored
            ) using (source_row)
            group by all having count(seen) != 1 or count(results.source_row) != 1"""
    },
}
