"""The sampling planners beside the same rollouts under `jax.jit`, in CPU time on one core.

Each peer gets the plans that our planner drew, and its results are checked against ours. It is timed at the
best of several settings, and the rules are compiled into it as constants. The ratio compares the rollouts
alone. A whole decision also draws the plans and picks one, and for hockey it scores the paths.
"""

import argparse
import functools
import itertools
import os
from types import SimpleNamespace

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_enable_fast_math=true --xla_cpu_prefer_vector_width=512",
)

import harness
import jax
import jax_hockey
import jax_quad
import numpy as np

from quadgame.games.hockey.game import incoming_puck
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.batch import STEP_S
from quadgame.planners.hockey.learned_mpc import LearnedMpc
from quadgame.planners.hockey.models import load_learned
from quadgame.planners.hockey.mpc import Mpc
from quadgame.planners.hockey.step_model import new_work, step_model_of
from quadgame.planners.quad.mppi.planner import Mppi
from quadgame.planners.quad.mppi.rollout import roll_out

UNROLLS = 1, 2
LEAST_AGREEMENT = 0.98  # rounding decides a grazing contact, so a few paths part

jax.config.update("jax_cpu_enable_async_dispatch", False)


def fields(record):
    """A copy of a numpy record, with its fields as attributes."""
    if not record.dtype.names:
        return record.copy()
    return SimpleNamespace(**{name: fields(record[name]) for name in record.dtype.names})


def hockey_case(planner_class):
    rules = HockeyRules()
    planner, state = planner_class(rules, np.random.default_rng(0)), incoming_puck(rules)
    planner.plan(state, Budget(planner.work_cap))
    batch, paths = fields(planner.batch[0]), planner.paths.copy()
    assert paths["touched"].any()
    model = jax_hockey.Physics(batch.physics)
    if planner_class is LearnedMpc:
        networks = step_model_of(load_learned(None, "dynamics", rules))
        model = jax_hockey.Learned(batch.physics, fields(new_work(rules)["mirrors"]), networks, 1.5 * STEP_S)
    peer = functools.partial(jax_hockey.roll_out, model, batch)
    inputs = batch.plans, paths["puck"][0], paths["mallet"][0]
    expected = np.array([paths["puck"][1:], paths["mallet"][1:]]).swapaxes(1, 2)
    return planner, state, planner.roll_out, peer, inputs, expected


def quad_case():
    rules = QuadRules()
    planner, state = Mppi(rules, np.random.default_rng(0)), paper_start(rules)
    planner.plan(state, Budget(planner.work_cap))
    batch = fields(planner._batch)
    ours = functools.partial(roll_out, planner._batch.base, planner._paths)
    inputs = batch.controls, np.tile(batch.start[:, None], len(batch.scores))
    return planner, state, ours, functools.partial(jax_quad.roll_out, batch), inputs, batch.scores


def compare(name, planner, state, ours, peer, inputs, expected):
    rounds, lanes = planner.work_cap, expected.shape[-1]
    works, agreement = {"ours": lambda: [ours() for _ in range(rounds)]}, 1.0
    # A round builds on the one before. The peer may also ignore that, and take them all in one batch.
    for together, unroll in itertools.product({1, rounds}, UNROLLS):
        compiled = jax.jit(functools.partial(peer, unroll))
        given = [jax.device_put(np.tile(part, together)) for part in inputs]
        close = np.isclose(np.array(compiled(*given))[..., :lanes], expected, rtol=1e-3, atol=2e-3)
        agreement = min(agreement, close.reshape(-1, lanes).all(axis=0).mean())
        calls = [functools.partial(compiled, *given)] * (rounds // together)
        works[f"batch {together * lanes}, unroll {unroll}"] = lambda calls=calls: [
            jax.block_until_ready(call()) for call in calls
        ]
    assert agreement >= LEAST_AGREEMENT, f"only {agreement:.0%} of the peer's rollouts agree with {name}'s"
    times = harness.cpu_ms(works)
    own, best = times.pop("ours"), min(times, key=times.get)
    (decision,) = harness.cpu_ms({name: lambda: planner.plan(state, Budget(rounds))}).values()
    print(
        f"| `{name}` | {rounds * lanes:,} | {decision:.2f} | {own:.3f} | {times[best]:.3f} | "
        f"{times[best] / own:.1f} | {best} | {agreement:.1%} |",
        flush=True,
    )


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX starts its threads
    cases = {
        "mpc": lambda: hockey_case(Mpc),
        "learned_mpc": lambda: hockey_case(LearnedMpc),
        "mppi": quad_case,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planner", choices=cases, help="only this one")
    chosen = parser.parse_args().planner
    harness.print_processor()
    print(
        "| planner | plans | decision, ms | its rollouts | JAX's | times faster | JAX's best | that agree |"
    )
    print("|---" * 8 + "|")
    for name in [chosen] if chosen else cases:
        compare(name, *cases[name]())


if __name__ == "__main__":
    main()
