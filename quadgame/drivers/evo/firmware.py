"""The stock firmware's figures. Its X runs across the table, and its Y away from its goal."""

import struct

TABLE_CENTRE_MM = (217.5, 447.5)
TRAVEL_MM = ((60, 375), (58, 367))
STEPS_PER_MM = 25
LEAST_SPEED, MOST_SPEED = 5000, 32000  # steps/s of a motor
LEAST_ACCELERATION, MOST_ACCELERATION = 100, 275  # 1,000 steps/s^2 of a motor
MOVE = struct.Struct(">3s6H")  # mm2; x, y; speed; acceleration; the camera's x, y (0: no step correction)
SYNC_BYTE = ord("m")  # two in a row start a packet, even inside another
