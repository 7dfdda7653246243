"""Finished experiments, side by side."""

# What a table with methods in rows and probes in columns can show.
WIDE_FIGURES = ("net", "delta", "control", "pre", "post", "final")
