"""What happens to a record, and in which order. `demo`, `replay` and `run` share it."""
