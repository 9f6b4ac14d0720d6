"""`tree`: how each library is found."""
