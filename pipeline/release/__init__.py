"""Writing, reading and matching a release."""
