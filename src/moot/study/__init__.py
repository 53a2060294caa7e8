"""Studies: settings, plans, run folders, and the jobs that fill them."""
