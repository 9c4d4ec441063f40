"""Fits the rules and the robots' settings to a log or a recording."""
