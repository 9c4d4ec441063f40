"""The emulated servers of the pose sources."""
