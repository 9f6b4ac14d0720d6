"""`diff`: what changed between two snapshots, and what that breaks."""
