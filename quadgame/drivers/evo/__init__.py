"""JJRobots' Air Hockey Robot EVO."""
