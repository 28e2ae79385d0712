"""What the metrics read from a history."""
