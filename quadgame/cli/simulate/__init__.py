"""The commands that play simulated games."""
