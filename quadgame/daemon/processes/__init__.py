"""The daemon's child processes: planner workers, the guardian, the bridge and the emulator."""
