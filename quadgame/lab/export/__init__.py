"""Logs in other programs' formats."""
