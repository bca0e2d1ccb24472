"""The learned filter for tables: fields that are plausible alone but not together."""
