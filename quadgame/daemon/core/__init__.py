"""The control logic. It reads no clock and opens nothing, so a log replays exactly."""
