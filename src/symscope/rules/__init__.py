"""From an analysis or a link to findings."""
