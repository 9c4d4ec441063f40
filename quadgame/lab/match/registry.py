"""How each game is matched.

A module has `OPTIONS`, the flags of its own; `GAMES`, how many by default; and `report(match) -> Report`.
"""

MATCHES = {
    "quad": "quadgame.lab.quad.match",
    "hockey": "quadgame.lab.hockey.match",
}
