"""Training for air hockey's planners."""
