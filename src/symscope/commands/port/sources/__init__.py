"""A project's source, read without running it: its metadata, and its obstacles to a port."""
