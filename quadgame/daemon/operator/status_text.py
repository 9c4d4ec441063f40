"""The daemon's status for people to read."""

from typing import Any

_TALLIES = ("decisions", "late_plans", "shield_overrides", "planner_failures")
_NOT_SCORES = ("planner", "robot", "telemetry", *_TALLIES)


def status_line(status: dict[str, Any]) -> str:
    parts = [f"{status['state']} ({status['cause']})" if status["cause"] else status["state"]]
    if status.get("refusals"):
        parts.append(f"not ready: {status['refusals'][0]}")
    else:
        parts += [
            f"{side} {player['planner'] or '-'}: {_score(player)}"
            for side, player in status["players"].items()
        ]
        parts.append(f"p99 {status['latency_ms']['p99']:.2f} ms")
    if status.get("log_error"):
        parts.insert(0, status["log_error"].upper())
    return " ".join(" | ".join(parts).split())


def status_report(status: dict[str, Any]) -> str:
    state = status["state"] + (f": {status['cause']}" if status["cause"] else "")
    rows = [("game", status["game"] + " (mock)" * status["mock"]), ("state", state)]
    rows += [("not ready", reason) for reason in status.get("refusals", ())]
    for side, player in status["players"].items():
        rows.append((side, f"{player['planner'] or 'tracked only'}: {_score(player)}"))
        if decisions := player.get("decisions"):
            shares = [f"{player[key] / decisions:.1%}" for key in ("late_plans", "shield_overrides")]
            text = f"{decisions} decisions, {shares[0]} late plans, {shares[1]} shield overrides"
            rows.append(("", f"{text}, {player['planner_failures']} planner failures"))
        if telemetry := player.get("telemetry"):
            rows.append(("", ", ".join(f"{name} {value}" for name, value in telemetry.items())))
    latency = ", ".join(f"{name} {value:.3f}" for name, value in status["latency_ms"].items())
    rows.append(
        ("latency", f"{latency} ms over {status['ticks']} frames; {status['missed_deadlines']} late writes")
    )
    rows += [("emulator", f"{name}: {value}") for name, value in (status.get("emulator") or {}).items()]
    if status["guardian"] != "standing by":
        rows.append(("guardian", status["guardian"]))
    rows += [("not saved", error) for error in status.get("save_errors", ())]
    if status.get("log"):
        rows.append(("log", f"{status['log']} {status['log_error']}".strip()))
    return "\n".join(f"{label:<10}{text}" for label, text in rows)


def _score(player: dict[str, Any]) -> str:
    figures = {name.replace("_", " "): value for name, value in player.items() if name not in _NOT_SCORES}
    return ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
