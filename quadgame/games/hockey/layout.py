"""The slots of the state and of an action."""

X, Y, VX, VY = range(4)
PUCK, OWN, OPPONENT = 0, 4, 8  # where each body's four slots begin: state[OWN + VX]
STATE_SIZE = 12

SPEED_X, SPEED_Y = 2, 3  # an order is the target's X and Y, then these limits

BLUE, RED = range(2)
TURN = (1.0, -1.0)  # by side: the factor between table coordinates and those with the own goal at -x
