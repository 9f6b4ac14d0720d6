"""`solve`: the versions with which the targets work."""
