"""Rules, state estimation and safety shields. Pure: no I/O and no clock."""
