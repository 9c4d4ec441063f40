"""Pictures of a game, and videos of a log, drawn with no browser and no display."""
