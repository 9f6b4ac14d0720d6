"""`rules`: the documentation of every rule."""
