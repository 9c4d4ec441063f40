"""Simulated games, faster than real time."""
