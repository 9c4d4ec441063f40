"""The processes that read a pose source and publish its poses."""
