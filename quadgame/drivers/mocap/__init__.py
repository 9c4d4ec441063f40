"""Motion-capture sources and the pose message."""
