"""What every job is built from: its settings, teams, plan, estimate and runner."""
