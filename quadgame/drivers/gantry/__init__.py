"""What the table robots on a serial port share."""
