"""The one catalogue of metrics, and the collector that fills it."""
