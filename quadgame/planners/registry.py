from quadgame.plugins import GAMES, find_game

BUILT_IN = {name: find_game(name).planners for name in GAMES.built_in}
