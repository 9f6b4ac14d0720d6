"""What is embedded in a package, and which licence texts it owes for that."""
