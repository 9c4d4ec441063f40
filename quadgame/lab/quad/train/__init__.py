"""Training for the quadrotor game's planners."""
