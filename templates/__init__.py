"""Jinja templates for the probes, the dataset card and the report."""
