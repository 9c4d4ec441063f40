"""Statistics over logged games."""
