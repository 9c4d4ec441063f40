"""Quanser's QDrone 1 and 2."""
