"""A control daemon for playing games on real robots."""

__version__ = "0.2.0"
