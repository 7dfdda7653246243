"""Finished experiments, side by side."""
