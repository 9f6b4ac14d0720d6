"""Running imports for real, and reading what the loader says that it did."""
