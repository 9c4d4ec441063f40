"""The live pose sources."""
