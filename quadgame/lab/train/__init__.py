"""Training of the planners' models."""
