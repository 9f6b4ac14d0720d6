"""`link`: what a link command or a build tree does with its inputs."""
