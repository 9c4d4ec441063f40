"""Opponents that measure the other planners. Nothing may be tuned or trained against them.

They share no code with `scripted`: they predict the puck and time their strokes in their own way.
"""
