"""`check --each`: many wheels, each apart."""
