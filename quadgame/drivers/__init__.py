"""Devices: bytes in, bytes out."""
