"""`port`: what a new platform lacks, and the plan for building there."""
