"""The Bitcraze Crazyflie: its driver, its radio link and its emulator."""
