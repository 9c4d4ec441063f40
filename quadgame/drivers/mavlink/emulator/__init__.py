"""ArduCopter and PX4, emulated from their sources and checked against their own simulators."""
