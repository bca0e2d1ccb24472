"""Reading records and labels from Kafka, and writing verdicts and label requests to it."""
