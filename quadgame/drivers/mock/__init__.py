"""Emulators that stand behind the real drivers in mock mode."""
