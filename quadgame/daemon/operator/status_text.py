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


def next_step(status: dict[str, Any]) -> str:
    """What the operator can do to get on with the game; empty if there is nothing to do."""
    if status["guardian"] == "in control":
        return "the guardian is landing the robots; then start the daemon again"
    match status["state"]:
        case "idle" | "stopped" if status.get("arm_pending"):
            return "it arms by itself as soon as the checks pass"
        case "idle" | "stopped":
            return "`quadgame arm` starts a game" + " once the checks pass" * bool(status["refusals"])
        case "holding":
            return "`quadgame resume` plays on, and `quadgame stop` ends the game"
        case "landing" if status["fault"]:
            return "wait until the robots are at rest; then mend the cause, and `quadgame reset`"
        case "fault":
            return "mend the cause, then `quadgame reset` and `quadgame arm`"
    return ""


def status_report(status: dict[str, Any], running: bool = True) -> str:
    """`running` is False for the last status of a daemon that has exited."""
    state = status["state"] + (f": {status['cause']}" if status["cause"] else "")
    rows = [("game", status["game"] + " (mock)" * status["mock"]), ("state", state)]
    rows += [("not ready", reason) for reason in status.get("refusals", ())]
    if running and (step := next_step(status)):
        rows.append(("next", step))
    for side, player in status["players"].items():
        rows.append((side, f"{player['planner'] or 'tracked only'}: {_score(player)}"))
        if decisions := player.get("decisions"):
            shares = [f"{player[key] / decisions:.1%}" for key in ("late_plans", "shield_overrides")]
            text = f"{decisions} decisions, {shares[0]} late plans, {shares[1]} shield overrides"
            rows.append(("", f"{text}, {player['planner_failures']} planner failures"))
        if player.get("robot") in ("lost", "miswired", "blocked", "low_on_battery"):
            rows.append(("", f"its robot is {player['robot'].replace('_', ' ')}"))
        if telemetry := player.get("telemetry"):
            rows.append(("", ", ".join(f"{name} {value}" for name, value in telemetry.items())))
    latency = ", ".join(f"{name} {value:.3f}" for name, value in status["latency_ms"].items())
    rows.append(
        ("latency", f"{latency} ms over {status['ticks']} frames; {status['missed_deadlines']} late writes")
    )
    rows += [("emulator", _fact(name, value)) for name, value in (status.get("emulator") or {}).items()]
    if status["guardian"] != "standing by":
        rows.append(("guardian", status["guardian"]))
    rows += [("not saved", error) for error in status.get("save_errors", ())]
    if status.get("log"):
        rows.append(("log", f"{status['log']} {status['log_error']}".strip()))
    return "\n".join(f"{label:<10}{text}" for label, text in rows)


def _fact(name: str, value: Any) -> str:
    return f"{name.replace('_', ' ')}: {_plain(value)}"


def _plain(value: Any) -> str:
    """Nested values as words, with none of Python's brackets and quotes."""
    if isinstance(value, dict):
        return "; ".join(f"{name} {_plain(each)}" for name, each in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value)) or "none"
    return f"{value:.3g}" if isinstance(value, float) else "none" if value is None else str(value)


def _score(player: dict[str, Any]) -> str:
    figures = {name.replace("_", " "): value for name, value in player.items() if name not in _NOT_SCORES}
    return ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
