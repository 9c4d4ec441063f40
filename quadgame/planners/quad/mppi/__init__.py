"""Model predictive path integral control (Williams et al. 2017) for the quadrotor game."""
