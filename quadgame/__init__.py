"""A control daemon for playing games on real robots."""
