"""Work round the daemon: training, matches and replay."""
