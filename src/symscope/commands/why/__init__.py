"""`why`: who defines a symbol, who refers to it and who wins."""
