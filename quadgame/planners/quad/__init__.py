"""Planners for the quadrotor game."""
