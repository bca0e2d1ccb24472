"""The daemon around the filter: sources, store, drift, accuracy, metrics and pages."""
