"""What several rules share to find a cause and its remedy."""
