"""From replies to marks, and from marks to scores."""
