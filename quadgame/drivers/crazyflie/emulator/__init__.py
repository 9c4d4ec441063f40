"""An emulated Crazyflie, written from the source of firmware 2026.08."""
