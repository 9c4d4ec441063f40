"""Planned series of games."""
