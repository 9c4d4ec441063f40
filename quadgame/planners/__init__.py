"""The planner API, the registry and the built-in planners."""
