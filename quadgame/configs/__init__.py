"""The shipped configurations."""

from pathlib import Path

FOLDER = Path(__file__).parent


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in FOLDER.glob("*.yaml")}
