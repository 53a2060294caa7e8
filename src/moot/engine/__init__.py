"""What every job is built from: split, fit, select and evaluate, with the plan and the runner."""
