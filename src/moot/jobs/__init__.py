"""The jobs: ask, run, tune, train and probe."""
