"""The control core and the process round it."""
