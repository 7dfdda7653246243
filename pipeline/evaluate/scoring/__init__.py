"""From replies to marks, and from marks to scores."""

# What becomes of a closed reply in which neither the matcher nor a judge finds a label.
UNCLEAR_CHOICES = ("wrong", "skip")
# The kinds of reply that the scores count.
COUNTS = ("missing", "unclear", "refusals", "cut_off", "prompt_cut", "unscored")
