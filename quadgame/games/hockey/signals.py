"""Names under which a camera's frame says more than where the bodies are. Only their presence counts."""

HAND = "camera.hand"  # something foreign moves within a robot's reach
HIDDEN = "camera.hidden"  # it sees the table, but not a robot's mallet
