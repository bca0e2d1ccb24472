"""Filters that users supply: trained classifiers and Python classes."""
