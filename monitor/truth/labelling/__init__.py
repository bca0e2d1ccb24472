"""From people's answers to a better ground truth."""
