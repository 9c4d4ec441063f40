"""The robot drivers, by name."""

ROBOTS = {
    "qdrone1": "quadgame.drivers.robots.qdrone:QDroneSettings",
    "qdrone2": "quadgame.drivers.robots.qdrone:QDroneSettings",
    "grbl": "quadgame.drivers.robots.grbl:GrblSettings",
    "evo": "quadgame.drivers.robots.evo:EvoSettings",
    "zmq": "quadgame.drivers.robots.zmq_robot:ZmqRobotSettings",
}
