"""Which findings fail a run: the configuration, and baselines."""
