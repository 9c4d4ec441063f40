"""What the robots' emulators share."""
