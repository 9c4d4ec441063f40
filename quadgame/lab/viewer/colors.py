"""The colours of the page and of videos."""

COLORS = {
    "page": "#0d1117",
    "card": "#161c26",
    "floor": "#1a2331",
    "line": "#334155",
    "text": "#e8edf4",
    "faint": "#94a3b8",
    "blue": "#4da6ff",
    "red": "#ff6b6b",
    "puck": "#ffd54a",
    "forecast": "#5eead4",
    "good": "#3fb968",
    "warning": "#f5a623",
    "fault": "#ff4d6d",
    "reload": "#c49bff",
}
