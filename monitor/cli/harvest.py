"""`driftgate harvest`."""

from typing import Annotated

import typer

from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, State


def harvest(
    limit: Annotated[int, typer.Option(min=1, help="How many records to propose.")] = 100,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Propose unseen records for the ground truth, most useful first."""
    import numpy as np

    from monitor.cli.output import emit, show_table
    from monitor.cli.workspace import Workspace
    from monitor.formats.json_text import shown
    from monitor.store import kept
    from monitor.truth.harvest import harvest as propose

    workspace = Workspace(config, model, state)
    watched = workspace.model()
    with workspace.store() as store, store.reading(workspace.name) as scope:
        pool = kept.most_novel(scope)
    records = watched.reread([entry.content for entry in pool]).records
    novelty, repeats = np.array([entry.novelty for entry in pool]), np.array([entry.repeats for entry in pool])
    found = propose(records, novelty, repeats, watched.gate, limit)
    if as_json:
        emit(
            {
                "type": "candidate",
                "id": pool[pick.row].id,
                "cluster": pick.cluster,
                "record": shown(pool[pick.row].content),
            }
            for pick in found.candidates
        )
    else:
        rows = [(str(group.cluster), f"{group.traffic:,}", ", ".join(group.words)) for group in found.groups]
        show_table("Groups of unseen records", ["Group", "Records", "Telling words"], rows)
