"""`evaluate`: metrics of a file of predictions, and the statement that a client gets."""
