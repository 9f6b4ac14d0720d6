"""`bisect`: the first release of a project for which something holds."""
