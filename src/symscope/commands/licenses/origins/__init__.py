"""Where a bundled library or a crate came from: its package on the machine that built it."""
