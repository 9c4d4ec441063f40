"""The planner API and the built-in planners."""
