"""The quadrotor game."""
