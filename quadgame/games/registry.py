"""The games, by name."""

import pkgutil

from quadgame.games.api import Game

GAMES = {
    "quad": "quadgame.games.quad.game:GAME",
    "hockey": "quadgame.games.hockey.game:GAME",
}


def find_game(name: str) -> Game:
    game: Game = pkgutil.resolve_name(GAMES[name])
    return game
