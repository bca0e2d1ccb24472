"""Write the dashboards' JSON."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import all_models, daemon, one_model

FOLDER = Path(__file__).with_name("dashboards")


def files() -> dict[Path, str]:
    boards = (all_models.build(), one_model.build(), daemon.build())
    return {FOLDER / f"{board.uid}.json": _text(board) for board in boards}


def _text(board: Dashboard) -> str:
    return json.dumps(json.loads(json.dumps(board, cls=JSONEncoder), object_hook=_in_plain_sight), indent=1) + "\n"


def _in_plain_sight(part: dict[str, object]) -> dict[str, object]:
    """The SDK tucks every link and annotation away in a menu."""
    return {key: value for key, value in part.items() if (key, value) != ("placement", "inControlsMenu")}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
