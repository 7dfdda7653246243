"""The six stages: pure functions from frames to frames."""
