"""A three-valued reading of CMake: what a build for one platform does, or may do."""
