"""The commands that set a lab up."""
