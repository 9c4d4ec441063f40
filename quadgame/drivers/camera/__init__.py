"""A camera over an air-hockey table, as a pose source."""
