"""Learns a gate from the reference."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from filters.arrays import Integers
from filters.assumptions import Assumptions, Check, Combinations, FieldRules, FieldType
from filters.classes import describe_refusals, harmed_class
from filters.columns import Words
from filters.custom.checks import open_custom
from filters.image.settings import ImageSettings
from filters.model import GateModel, Known, Media
from filters.notes import rule_notes, table_note, value_notes
from filters.policy import conclude
from filters.records import Records
from filters.rules.checks import Rules
from filters.rules.inference import Inferred, infer, sample_in_time_order
from filters.rules.learning import learn_comparisons, learn_field, unforeseen
from filters.settings import Columns
from filters.table.filter import TableFilter
from filters.table.learning import learn_table
from filters.table.model import TableModel
from filters.text.settings import TextSettings
from filters.verdicts import Verdicts

WORTH_REFUSING = 0.05  # the share of some field's swapped values that the table filter must catch


class Learned(NamedTuple):
    assumptions: Assumptions
    model: GateModel
    verdicts: Verdicts  # of the reference's rows, each held out, and so distributed as those of fresh records will be
    notes: list[str]


def learn_gate(
    reference: Records,
    inputs: list[str],
    columns: Columns,
    *,
    text: Sequence[str] = (),
    image: Sequence[str] = (),
    sensitive: Sequence[str] = (),
    text_settings: TextSettings | None = None,
    image_settings: ImageSettings | None = None,
    ground_truth: Records | None = None,
    classes: Words | None = None,
    assumptions: Assumptions | None = None,
    folder: Path,
) -> Learned:
    """The user's existing `assumptions` are obeyed and come back unchanged, with rules for any new inputs."""
    given, sample = assumptions or Assumptions(), sample_in_time_order(reference, columns.time)
    declared = dict.fromkeys(text, Inferred("text")) | dict.fromkeys(image, Inferred("image"))
    new = {
        name: _rules(reference, sample, name, declared.get(name), name in sensitive)
        for name in inputs
        if name not in given.fields
    }
    comparisons = [*given.comparisons, *learn_comparisons(reference, new)]
    proposed = given.model_copy(update={"fields": given.fields | new, "comparisons": comparisons})
    draft = _Draft(reference, columns, classes, folder, proposed, set(new))
    table = draft.learn_table(may_demote=assumptions is None)
    media = draft.learn_media(ground_truth, text_settings, image_settings)
    known = Known.learn([reference] if ground_truth is None else [reference, ground_truth], draft.assumptions)
    verdicts = draft.verdicts()
    notes = [*rule_notes(new, sample), *value_notes(draft.assumptions, reference), *draft.notes]
    return Learned(draft.assumptions, GateModel(table, media, known), verdicts, notes)


def propose_assumptions(reference: Records, inputs: list[str], known: Assumptions | None = None) -> Assumptions:
    """The fields' rules for this reference, with the types and sensitive marks that are already `known`."""
    sample, fields = sample_in_time_order(reference, None), {}
    for name in inputs:
        old = known.fields.get(name) if known else None
        if old is None or old.type == "any":
            fields[name] = _rules(reference, sample, name, None, old is not None and old.sensitive)
            continue
        rules = learn_field(reference, name, Inferred("number" if old.type == "integer" else old.type, old.sensitive))
        fields[name] = old.model_copy(update={"required": rules.required}) if old.type in ("text", "image") else rules
    return Assumptions(fields=fields)


def _rules(reference: Records, sample: Records, name: str, declared: Inferred | None, sensitive: bool) -> FieldRules:
    inferred = declared or infer(sample, name)
    if inferred.type == "any":  # the sample may have missed its few values
        inferred = infer(reference, name)
    return learn_field(reference, name, Inferred(inferred.type, inferred.sensitive or sensitive))


class _Draft:
    """Assumptions as they take shape, with what each filter says of held-out reference records."""

    def __init__(
        self,
        reference: Records,
        columns: Columns,
        classes: Words | None,
        folder: Path,
        proposed: Assumptions,
        new: set[str],
    ) -> None:
        self._reference, self._columns, self._classes, self._folder = reference, columns, classes, folder
        self.assumptions, self._new = proposed, new
        self.notes: list[str] = []
        self._held_out: list[Verdicts] = []

    def learn_table(self, may_demote: bool) -> TableModel | None:
        table = learn_table(self._reference, self.assumptions)
        if table is None:
            return None
        self.notes.append(table_note(table, len(self._reference), self.assumptions.combinations.share))
        verdicts = TableFilter(table.model, self.assumptions).judge(self._reference)
        is_weak = bool(table.caught) and max(table.caught.values()) < WORTH_REFUSING
        doubt = "catches too little to refuse records" if is_weak else self._harm(np.flatnonzero(~verdicts.fit))
        if (
            doubt
            and not verdicts.fit.all()
            and self._demotes(f"The check of fields against each other {doubt}", may_demote)
        ):
            self._change(combinations=Combinations(action="warn"))
            verdicts = replace(verdicts, findings=[replace(finding, refuses=False) for finding in verdicts.findings])
        self._held_out.append(verdicts)
        return table.model

    def learn_media(self, truth: Records | None, text: TextSettings | None, image: ImageSettings | None) -> Media:
        media, reference, columns, folder = Media(), self._reference, self._columns, self._folder
        for name in self._present("text"):
            from filters.text.learning import learn_text

            asked = self.assumptions.fields[name].text or text
            its_truth = truth if truth is not None and name in truth.columns else None
            settings, media.texts[name], verdicts, notes = learn_text(
                name, reference, columns, asked, its_truth, folder
            )
            self._take_up(name, {"text": None if settings == TextSettings() else settings}, verdicts, notes)
        for name in self._present("image"):
            from filters.image.learning import learn_image

            stated = self.assumptions.fields[name].image or image
            limits, media.images[name], verdicts, notes = learn_image(name, reference, stated, folder, truth)
            self._take_up(name, {"image": limits}, verdicts, notes)
        return media

    def verdicts(self) -> Verdicts:
        reference, assumptions = self._reference, self.assumptions
        by_rules = Rules(assumptions).findings(reference)
        by_rules += [
            finding for name, rules in assumptions.fields.items() for finding in unforeseen(reference, name, rules)
        ]
        checks = open_custom(assumptions, self._columns, self._folder, Media(), {})
        custom = [finding for check in checks for finding in check.findings(reference)]
        verdicts = conclude(assumptions, len(reference), by_rules, self._held_out, custom)
        refused = np.flatnonzero(~verdicts.fit)
        by_class = describe_refusals(refused, self._classes) if self._classes and len(refused) else ""
        share = f"The filter refuses {len(refused) / len(reference):.2%} of held-out reference records."
        self.notes.append(f"{share} {by_class}".strip())
        return verdicts

    def _present(self, kind: FieldType) -> list[str]:
        return [name for name in self.assumptions.of_type(kind) if name in self._reference.columns]

    def _take_up(self, name: str, settings: dict[str, Any], verdicts: Verdicts, notes: list[str]) -> None:
        """What was learned of a text or image field."""
        self.notes += notes
        self._held_out.append(verdicts)
        rules = self.assumptions.fields[name]
        adjustable = set(get_args(Check)) - {*rules.warn, *rules.skip}
        demoted = [
            finding.assumption
            for finding in verdicts.findings
            if finding.refuses
            and finding.assumption in adjustable
            and (harm := self._harm(finding.rows))
            and self._demotes(f"{name}: the check '{finding.assumption}' {harm}", name in self._new)
        ]
        if name in self._new:
            self._change(fields=self.assumptions.fields | {name: rules.model_copy(update=settings | {"warn": demoted})})

    def _harm(self, refused: Integers) -> str | None:
        harmed = harmed_class(refused, self._classes) if self._classes else None
        return None if harmed is None else f"would refuse {harmed}"

    def _demotes(self, doubt: str, allowed: bool) -> bool:
        """Settings that the user already has are theirs to change."""
        self.notes.append(f"{doubt}, so it only warns." if allowed else f"{doubt}. Consider making it only warn.")
        return allowed

    def _change(self, **changes: Any) -> None:
        self.assumptions = self.assumptions.model_copy(update=changes)
