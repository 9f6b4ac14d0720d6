"""`exports`: what each binary of a target exports and needs, as a snapshot."""
