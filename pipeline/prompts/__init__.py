"""Templates, and the column expressions that they become."""
