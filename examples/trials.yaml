# Rehearse it: quadgame trials trials.yaml --mock
# Then:        quadgame compare trials-mock-logs --csv trials.csv --plot trials.pdf
config: quad          # a shipped configuration, or a file beside this one
planners: [lspe]      # each meets the opponent from every start, as blue and as red
opponent: {name: star_minimax, depth: 4}
trials: 10
seconds: 60           # of play in each
seed: 0               # fixes the starts
