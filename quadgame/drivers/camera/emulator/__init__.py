"""The camera of mock mode: rendered pictures of the emulated table."""
