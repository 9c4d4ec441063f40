"""The configuration: its schema, its YAML, and overrides from the command line."""
