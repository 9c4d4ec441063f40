from quadgame.plugins import find_game

__all__ = ["find_game"]
