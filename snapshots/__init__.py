"""The known snapshots: a folder each, with its snapshot.toml."""
