"""Planners for air hockey."""
