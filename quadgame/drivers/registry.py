"""The robot drivers, by name."""

ROBOTS = {
    "qdrone1": "quadgame.drivers.qdrone.driver:QDroneSettings",
    "qdrone2": "quadgame.drivers.qdrone.driver:QDroneSettings",
    "grbl": "quadgame.drivers.grbl.settings:GrblSettings",
    "evo": "quadgame.drivers.evo.driver:EvoSettings",
    "zmq": "quadgame.drivers.zmq_robot.driver:ZmqRobotSettings",
}
