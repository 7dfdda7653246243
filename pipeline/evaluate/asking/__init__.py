"""Putting probes to a model, and keeping its replies."""

# What each context puts before a probe.
CONTEXTS = {
    "none": f"{__name__}.context:nothing",
    "oracle": f"{__name__}.context:own_evidence",
    "bm25": f"{__name__}.context:best_by_bm25",
}
