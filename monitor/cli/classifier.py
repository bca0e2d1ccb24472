"""`driftgate classifier`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from filters.errors import InputError
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from filters.custom.training import Quality

WORTH_REFUSING = 0.8  # ROC AUC
VALUES_LISTED = 10


@reads_tables
def train(
    examples: Annotated[Path, typer.Argument(help="A table of records, each labelled as fit or unfit.")],
    *,
    label: Annotated[str, typer.Option(metavar="COL", help="The column that says which.")] = "label",
    unfit: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A label that means unfit.", show_default="unfit")
    ] = None,
    field: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="An input to learn from.", show_default="all in the file")
    ] = None,
    name: Annotated[str, typer.Option(help="The assumption's name in reasons and metrics.")] = "classifier",
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Train a filter of your own from labelled examples, and switch it on."""
    import numpy as np
    from xxhash import xxh3_64_hexdigest

    from filters.archive import pack
    from filters.assumptions import Check
    from filters.custom.training import train_classifier
    from filters.records import Records
    from filters.rules.readability import require_numbers
    from monitor import baseline, settings_file
    from monitor.cli.output import progress_bar
    from monitor.config import NAME_PATTERN, Project
    from monitor.formats.layout import Layout
    from monitor.setup.roles import require_columns
    from monitor.sources.files import expecting
    from monitor.sources.tables import read_examples
    from monitor.sources.tabular.writing import replacing

    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"--name is {name!r}. A name has up to 64 letters, digits, dots, dashes and underscores.")
    project = Project.load(config)
    model = project.model_name(model)
    settings = project.settings.models[model]
    assumptions = settings.assumptions
    if name in (*get_args(Check), *assumptions.plugins):
        raise InputError(f"--name is {name!r}, which is already the name of a check. Give another.")
    with progress_bar("Training the classifier"):
        table = Records.from_frame(read_examples(examples, expecting(reading, settings)))
        records = Layout([*assumptions.fields, label], settings.messages.paths).complete(table)
        require_columns(records, [label, *(field or ())], examples)
        usable = [
            each for each in assumptions.of_type("number", "integer", "category", "text", "image") if each != label
        ]
        fields = field or [each for each in usable if each in records.columns]
        if not fields or not set(fields) <= set(usable):
            raise InputError(f"A classifier learns from columns of {examples} that are among: {', '.join(usable)}")
        require_numbers(records, {each: assumptions.fields[each] for each in fields}, examples)
        verdicts = _verdicts(records.texts(label), unfit or ["unfit"], label)
        labelled = np.flatnonzero([verdict is not None for verdict in verdicts])
        media = baseline.load(project.folder / settings.baselines[settings.newest_version]).gate.media
        classifier, quality = train_classifier(
            records.take(labelled),
            np.array(verdicts, bool)[labelled],
            fields,
            assumptions,
            media,
            settings.columns,
            project.folder,
        )

    data = pack(classifier)
    file = f"{baseline.FOLDER}/{model}-{name}-{xxh3_64_hexdigest(data)[:12]}.msgpack"
    earlier = assumptions.classifiers.get(name)
    action = "warn" if quality.roc_auc < WORTH_REFUSING or (earlier and earlier.action == "warn") else "refuse"
    entry = {"file": file, "threshold": quality.threshold, "action": action}
    with settings_file.editing(config) as document:
        section = next(value for key, value in document["models"].items() if str(key) == model)["assumptions"]
        section.setdefault("classifiers", {})[name] = settings_file.inline(entry)
        with replacing(project.folder / file) as stream:
            stream.write(data)
    _report(name, classifier.features.fields, quality, action, as_json)


def _verdicts(labels: list[str | None], unfit: list[str], column: str) -> list[bool | None]:
    """True for unfit, and None where there is no label."""
    from filters.privacy import quote

    keys = [(label or "").strip().casefold() for label in labels]
    wanted = {value.strip().casefold() for value in unfit}
    if absent := sorted(wanted - set(keys)):
        found = ", ".join(quote(key, sensitive=False) for key in sorted(set(keys) - {""})[:VALUES_LISTED])
        raise InputError(
            f"No example has {absent[0]!r} in '{column}'. Say with --unfit which of these mean unfit: {found}"
        )
    return [key in wanted if key else None for key in keys]


def _report(name: str, fields: list[str], quality: "Quality", action: str, as_json: bool) -> None:
    from monitor.cli.output import emit, say, show_table

    if as_json:
        emit([{"type": "classifier", "name": name, "fields": fields, "action": action, **quality._asdict()}])
        return
    say(f"Trained '{name}' on {quality.fit:,} fit and {quality.unfit:,} unfit examples, by {quality.method}.", "bold")
    say(f"It reads {', '.join(fields)}.")
    figures = [
        ("ROC AUC", f"{quality.roc_auc:.3f}"),
        ("Unfit examples caught", f"{quality.unfit_caught:.1%}"),
        ("Fit examples flagged", f"{quality.fit_flagged:.1%}"),
    ]
    show_table(f"Cross-validated, at a threshold of {quality.threshold:g}", ["", ""], figures)
    if quality.roc_auc < WORTH_REFUSING:
        say("\nIt tells them apart poorly, so it only warns. More examples, or fewer fields, may help.", "yellow")
    else:
        say(f"\nIt is switched on, and will {action}. Run `driftgate baseline add` if it flags usual traffic.", "green")
