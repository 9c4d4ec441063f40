"""Gantries under GRBL and its relatives."""
