"""Bringing the rules up to date for a new reference, without touching what the user has changed."""

from typing import Any

from filters.assumptions import Assumptions
from monitor.settings_file import one_line

Rules = dict[str, dict[str, Any]]  # each field's rules, as they are written in the settings

LOWER_BOUNDS, UPPER_BOUNDS = ("min", "min_length"), ("max", "max_length")


def rules_of(assumptions: Assumptions) -> Rules:
    return {
        name: rules.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        for name, rules in assumptions.fields.items()
    }


def merged(current: Rules, learned: Rules, fresh: Rules) -> Rules:
    """`current`, with the step from `learned` to `fresh` applied wherever the user has not made an edit."""
    result = {name: rules for name, rules in fresh.items() if name not in learned and name not in current}
    for name, rules in current.items():
        old, new = learned.get(name), fresh.get(name)
        if old is None or (new is None and rules != old):
            result[name] = rules
        elif new is not None:
            values = {key: (new if rules.get(key) == old.get(key) else rules).get(key) for key in rules | new}
            result[name] = {key: value for key, value in values.items() if value is not None}
    return {name: result[name] for name in current | fresh if name in result}


def widened(old: Rules, new: Rules) -> Rules:
    """Rules that let in what either set does."""
    result = {
        name: {key: value for key, value in rules.items() if key != "required"} for name, rules in (old | new).items()
    }
    for name in old.keys() & new.keys():
        first, second = old[name], new[name]
        result[name] = {
            key: value for key, value in second.items() if key not in ("required", "pattern") or first.get(key) == value
        }
        for key in {*LOWER_BOUNDS, *UPPER_BOUNDS, "values"} & second.keys():
            if key not in first:
                del result[name][key]
            elif key == "values":
                result[name][key] = list(dict.fromkeys(first[key] + second[key]))
            else:
                result[name][key] = (min if key in LOWER_BOUNDS else max)(first[key], second[key])
    return result


def differences(before: Rules, after: Rules) -> list[tuple[str, str, str]]:
    """What changed, with its value before and now."""
    rows = []
    for name in before | after:
        old, new = before.get(name, {}), after.get(name, {})
        for key in old | new if old and new else ():
            if old.get(key) != new.get(key):
                rows.append((f"{name}: {key}", _written(old.get(key)), _written(new.get(key))))
        if not (old and new):
            rows.append((name, _written(old or None), _written(new or None)))
    return rows


def _written(value: Any) -> str:
    return "none" if value is None else one_line(value)
