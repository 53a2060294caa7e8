"""Views of a run: the terminal and exports."""
