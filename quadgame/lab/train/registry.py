"""What `quadgame train` can learn."""

# kind: (game, module, help). A module has `add_arguments(parser)`, for flags beyond cli/train.py's, and
# `train(config, arguments) -> dict`, which writes `arguments.out` and returns a summary of plain values.
TRAINERS = {
    "lspe": ("quad", "quadgame.lab.train.lspe", "a value function for the planners lspe and rollout"),
}
