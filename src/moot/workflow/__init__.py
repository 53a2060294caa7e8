"""What the command line and the Python functions both do, so that each of them stays thin."""
