"""The parts of the table reader and writer. Other packages use `monitor.sources.tables`."""
