"""Any robot that takes its commands over ZeroMQ."""
