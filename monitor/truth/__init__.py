"""The ground truth: harvesting, splitting, auditing and evaluating labelled examples."""
