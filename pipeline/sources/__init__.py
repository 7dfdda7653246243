"""Everything that reads the network or a raw file."""
