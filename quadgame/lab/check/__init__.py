"""Checks of a configuration, with and without its devices."""
