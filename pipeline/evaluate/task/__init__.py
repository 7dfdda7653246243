"""What an evaluation works on: the selected updates, their batches and their probes."""

from ...probes import OWN_PROBES, PROBE

# How each kind of batch writes a day. A publication is one evidence text, and no span of time.
CALENDARS = {
    "daily": "%Y-%m-%d",
    "weekly": "%G-W%V",  # The ISO year, which differs around New Year.
    "monthly": "%Y-%m",
    "quarterly": "%YQ%q",
}
BATCHINGS = (*CALENDARS, "publication")
CONFLICT_CHOICES = ("all", "latest", "none")
# The column that each choice of `--dates` reads. Where it is empty, `date` stands in.
DATE_COLUMNS = {"first": "date", "result": "result_date", "latest": "latest_evidence_date"}
# The probes that each choice of `--probe` stands for.
PROBE_CHOICES = {name: [name] for name in PROBE} | {
    "closed": [probe.name for probe in OWN_PROBES if probe.closed]
}
