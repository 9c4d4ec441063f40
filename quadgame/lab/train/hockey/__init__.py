"""Air hockey's trainers: dynamics models, cloning and self-play."""
