"""What the lab's tools need to know about the quadrotor game."""
