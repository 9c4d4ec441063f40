"""Plays a batch's plans out on the table's physics."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.physics import drive, glide, strike, sweep
from quadgame.games.hockey.records import Record, load
from quadgame.planners.hockey.batch import LANES, STEPS, read, target_at, write


@kernel
def roll_out(box: Record, paths: Record) -> None:
    batch = box[0]
    physics = batch.physics
    for step in range(STEPS):
        dt, start, end = batch.durations[step], paths[step], paths[step + 1]
        # Three short loops, because a processor overlaps their iterations better than those of one long loop.
        for lane in range(LANES):
            x, y = target_at(batch, step, lane)
            order = x, y, physics.speed_x, physics.speed_y
            write(end.mallet, lane, drive(physics, read(start.mallet, lane), order, dt))
        for lane in range(LANES):
            mallet = sweep(read(start.mallet, lane), read(end.mallet, lane), dt)
            puck, hit = strike(physics, read(start.puck, lane), mallet, dt)
            write(end.puck, lane, puck)
            end.touched[lane] = np.float32(hit)
        if step == batch.opponent_strikes_in:
            opponent = sweep(load(batch.opponent[step]), load(batch.opponent[step + 1]), dt)
            for lane in range(LANES):
                write(end.puck, lane, strike(physics, read(end.puck, lane), opponent, dt)[0])
        for lane in range(LANES):
            write(end.puck, lane, glide(physics, read(end.puck, lane), dt))
