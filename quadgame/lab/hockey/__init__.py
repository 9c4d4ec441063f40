"""What the lab's tools need to know about air hockey."""
