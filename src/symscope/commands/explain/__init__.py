"""`explain`: from a failed log to its cause."""
