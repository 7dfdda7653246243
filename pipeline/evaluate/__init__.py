"""The evaluation protocol. It knows releases only."""
