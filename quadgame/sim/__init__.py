"""The emulated flight room and table, and the rig that runs them on a simulated clock."""
