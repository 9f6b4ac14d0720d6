"""`check`: the pipeline's findings, held against the settings and a baseline."""
