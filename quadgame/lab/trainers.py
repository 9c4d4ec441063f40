"""What `quadgame train` can learn."""

# kind: (game, module, help). A module has `add_arguments(parser)`, for flags beyond cli/train.py's, and
# `train(config, arguments) -> dict`, which writes `arguments.out` and returns a summary of plain values.
TRAINERS = {
    "lspe": ("quad", "quadgame.lab.quad.train.lspe", "a value function for the planners lspe and rollout"),
    "dynamics": ("hockey", "quadgame.lab.hockey.train.dynamics", "a model of the table, for learned_mpc"),
    "bc": ("hockey", "quadgame.lab.hockey.train.bc", "a clone of a planner or a log, for bc"),
    "selfplay": ("hockey", "quadgame.lab.hockey.train.selfplay", "a policy from its own games, for selfplay"),
}
