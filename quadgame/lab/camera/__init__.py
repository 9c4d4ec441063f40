"""Setting a camera up over an air-hockey table."""
