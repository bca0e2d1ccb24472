"""From a reference to a baseline and its settings."""
