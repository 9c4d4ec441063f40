"""Quadrotors that run ArduCopter or PX4, over MAVLink."""
