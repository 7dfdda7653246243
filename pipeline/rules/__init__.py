"""Rule sets, and the code that applies their tables to text."""
