"""The commands that read logs."""
