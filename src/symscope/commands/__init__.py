"""A folder for each command, named as users type it, with its function, results and text."""
