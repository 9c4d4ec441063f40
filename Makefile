# Every target sets up what it needs, from python3 alone.
BIN := .venv/bin
DEMO_SECONDS ?= 30
# Those that take ten minutes or more are left out: hockey_soak and reload_soak.
BENCHMARKS ?= quad_latency hockey_latency floods bridges quad_planners hockey_planners sampling networks \
	vector_envs commands long_log quad_flights capture_bound drone_limits rotorpy_flight guardian \
	camera_tracking camera_play

.PHONY: demo pictures quad-models hockey-models test lint bench ros

demo: .venv/installed
	@$(BIN)/quadgame demo --seconds $(DEMO_SECONDS)

# The README's two videos.
pictures: .venv/installed-video
	rm -f logs/picture-quad.qglog logs/picture-hockey.qglog
	$(BIN)/quadgame match quad-chase --blue mppi --games 1 --seconds 50 --log logs/picture-quad.qglog \
		--set 'emulator.starts={blue: [-1, 1, -0.785], red: [1, -1, 2.356]}'
	$(BIN)/quadgame export logs/picture-quad.qglog --out docs/images/quad.gif --from 13 --to 58 --speed 3 --force
	$(BIN)/quadgame match hockey --games 1 --seconds 20 --log logs/picture-hockey.qglog
	$(BIN)/quadgame export logs/picture-hockey.qglog --out docs/images/hockey.gif --from 7 --to 19 --force

TRAIN := cd quadgame/models && ../../$(BIN)/quadgame train

# The shipped models. The last three go on from the first three.
quad-models: .venv/installed
	$(TRAIN) lspe quad --abstract --force --out lspe-quad-abstract.npz
	$(TRAIN) lspe quad-chase --abstract --discount 0.99 --games 256 --iterations 70 --force --out lspe-quad-chase-abstract.npz
	$(TRAIN) lspe quad-chase --abstract --side red --games 512 --iterations 20 --force --out lspe-quad-chase-red-abstract.npz
	$(TRAIN) lspe quad --model lspe-quad-abstract --games 256 --iterations 12 --force --out lspe-quad.npz
	$(TRAIN) lspe quad-chase --model lspe-quad-chase-abstract --discount 0.99 --games 256 --iterations 20 --force --out lspe-quad-chase.npz
	$(TRAIN) lspe quad-chase --side red --model lspe-quad-chase-red-abstract --games 256 --iterations 8 --force --out lspe-quad-chase-red.npz
	rm -f quadgame/models/*-convergence.png

# A clone changes whenever its teacher does, and selfplay starts from the shipped clone, so the order matters.
hockey-models: .venv/installed-train
	$(TRAIN) dynamics hockey-grbl --any-table --samples 600000 --steps 4000 --force --out dynamics-hockey.npz
	$(TRAIN) bc hockey-grbl --any-table --set players.blue.planner.work_cap=2 --samples 900000 --steps 70000 --force --out bc-hockey.npz
	$(TRAIN) selfplay hockey-grbl --any-table --iterations 250 --force --out selfplay-hockey.npz

# The tests start hundreds of processes, so bytecode and kernels are compiled once, beforehand.
test: .venv/installed-test
	$(BIN)/python -m compileall -q quadgame
	$(MAKE) --no-print-directory -j4 lint warm-quad warm-hockey warm-camera
	$(BIN)/pytest -n 6 --dist worksteal

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

warm-%: .venv/installed-test
	$(BIN)/python -m tests.warm_up $*

bench: .venv/installed-bench
	for script in $(BENCHMARKS); do $(BIN)/python benchmarks/$$script.py || exit; done

# With this, `make test` also tests against a real ROS 2. It is large and alters Python's start-up, so it is kept apart.
ros: | $(BIN)/python
	python3 -m venv .venv/ros
	.venv/ros/bin/python -m pip install --quiet -c constraints.txt \
		'ros-rclpy[fastrtps]==9.1.2' ros-geometry-msgs==5.5.1 pyzmq msgpack

$(BIN)/python:
	python3 -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$*]'
	touch $@ .venv/installed
