"""`match` for air hockey: goals in games, or goals conceded in the shot set."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from quadgame.config.loading import Overrides, amend
from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.hockey.simulated_game import SHOT_SPEEDS, SHOTS_PER_FIXTURE, defend, play
from quadgame.lab.match.intervals import Estimate, paired_ratio, rate, share
from quadgame.lab.match.runner import Match, Report, Table, label_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OPTIONS = ("plant", "shots")
GAMES = 10

_GAME_S = 30.0
_ENOUGH_GOALS = 50


def report(match: Match) -> Report:
    plant = cast(HockeyRules, match.plant())
    return _shot_report(match, plant) if "shots" in match.options else _game_report(match, plant)


def _label(config: Config, side: str) -> str:
    return label_of(config.planners[side]) if side in config.planners else "(none)"


def _game_report(match: Match, plant: HockeyRules) -> Report:
    seconds = match.seconds or _GAME_S
    goals = np.array(match.play(functools.partial(play, plant, seconds)))  # by configuration, game and side
    minutes, lineups, rows = match.games * seconds / 60, [], []
    for config, totals in zip(match.configs, goals.sum(axis=1).astype(int).tolist(), strict=True):
        lineup, contested = {}, len(config.planners) == len(SIDES)
        for side, scored in zip(SIDES, totals, strict=True):
            part = share(scored, sum(totals)) if contested else Estimate(None)
            pace = rate(scored, minutes)
            lineup[side] = {
                "planner": _label(config, side),
                "goals": scored,
                "share": part.value,
                "share_95": part[1:],
                "goals_per_minute": pace.value,
                "goals_per_minute_95": pace[1:],
            }
            rows.append([side, _label(config, side), str(scored), part.text(".1%"), pace.text(".2f")])
        lineups.append(lineup)
    title = f"{match.games} games of {seconds:g} s, seed {match.seed}; 95% intervals in brackets"
    if absent := [side for side in SIDES if side not in match.config.planners]:
        title += (
            f"; nobody plays {' or '.join(absent)}, so there is no share: give each side a planner for one"
        )
    elif goals.sum(axis=(1, 2)).min() < _ENOUGH_GOALS:
        title += f"; a share of under {_ENOUGH_GOALS} goals says little"
    data = {
        "games": match.games,
        "seconds": seconds,
        "seed": match.seed,
        **lineups[0],
        "compared": lineups[1:],
    }
    table = Table(title, ["side", "planner", "goals", "share", "goals a minute"], rows)
    labels = [_label(config, "blue") for config in match.configs]
    return Report(data, [table], functools.partial(draw_games, labels, goals, seconds))


def _shot_report(match: Match, plant: HockeyRules) -> Report:
    if "blue" not in match.config.planners:
        raise InputError("the shot set is aimed at blue's goal; give blue a planner and a robot")
    if match.seconds is not None:
        raise InputError("--seconds does not apply to --shots; leave it out")
    total, configs = match.options["shots"], list(match.configs)
    if all(config.planners["blue"].name != "still" for config in configs):
        configs.append(amend(match.config, Overrides({}, ["players.blue.planner={name: still}"])))
    series = dataclasses.replace(match, configs=configs, games=math.ceil(total / SHOTS_PER_FIXTURE))
    results = [
        [result for part in parts for result in part]
        for parts in series.play(functools.partial(defend, plant, total))
    ]
    speeds, banked = (
        np.array([getattr(shot, name) for shot, _ in results[0]]) for name in ("speed", "banked")
    )
    let_in = np.array([[conceded for _, conceded in shots] for shots in results], float)
    labels, summaries = [_label(config, "blue") for config in configs], []
    rows: list[list[str]] = []
    for label, conceded in zip(labels, let_in, strict=True):
        counts = int(conceded.sum()), int(conceded[~banked].sum()), int(conceded[banked].sum())
        part, ratio = share(counts[0], total), paired_ratio(let_in[0], conceded) if rows else Estimate(None)
        summary: dict[str, Any] = dict(zip(("conceded", "direct", "banked"), counts, strict=True))
        summary |= {"share": part.value, "share_95": part[1:], "first_over_this": ratio._asdict()}
        summaries.append({"planner": label, **summary})
        rows.append([label, *map(str, counts), part.text(".1%"), ratio.text(".2f")])
    data = {
        "shots": total,
        "seed": match.seed,
        "blue": {"goals": 0, **summaries[0]},
        "red": {"goals": summaries[0]["conceded"]},
        "compared": summaries[1:],
    }
    title = f"{total} shots on goal, seed {match.seed}; 95% intervals in brackets"
    header = ["blue", "conceded", "direct", "banked", "share", f"{labels[0]} over this"]
    return Report(data, [Table(title, header, rows)], functools.partial(_draw_shots, labels, speeds, let_in))


def draw_games(labels: list[str], goals: Array, seconds: float, figure: "Figure") -> None:
    axes = figure.subplots()
    for label, games in zip(labels, goals, strict=True):
        totals = np.vstack([(0, 0), games.cumsum(axis=0)])
        minutes = np.arange(len(totals)) * seconds / 60
        (line,) = axes.plot(minutes, totals[:, 0], label=f"for {label}")
        axes.plot(minutes, totals[:, 1], "--", color=line.get_color(), label=f"against {label}")
    axes.set(xlabel="minutes played", ylabel="goals")
    axes.legend()


def _draw_shots(labels: list[str], speeds: Array, let_in: Array, figure: "Figure") -> None:
    axes, edges = figure.subplots(), np.linspace(*SHOT_SPEEDS, 10)
    shots = np.maximum(np.histogram(speeds, edges)[0], 1)
    for label, conceded in zip(labels, let_in, strict=True):
        axes.stairs(100 * np.histogram(speeds, edges, weights=conceded)[0] / shots, edges, label=label)
    axes.set(xlabel="the shot's speed (m/s)", ylabel="conceded (%)")
    axes.legend()
