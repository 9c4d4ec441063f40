"""The transports that carry a robot's bytes."""
