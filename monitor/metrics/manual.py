"""The catalogue as the last part of a Markdown page: `python -m monitor.metrics.manual docs/metrics.md`."""

import sys
from pathlib import Path

from monitor.metrics.catalogue import SECTIONS
from monitor.metrics.family import Section

MARK = "<!-- The rest is written by `python -m monitor.metrics.manual docs/metrics.md`. -->\n"


def brought_up_to_date(page: str) -> str:
    return page.partition(MARK)[0] + MARK + "".join(map(_table, SECTIONS))


def _table(section: Section) -> str:
    replicas = "Replicas agree on these: take their `max`." if section.shared else "Each replica has its own."
    rows = [f"| `{family.name}` | {', '.join(family.labels)} | {family.help} |" for family in section.families]
    lines = ["", f"## {section.title}", "", replicas, "", "| Metric | Labels | Meaning |", "|---|---|---|", *rows]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(brought_up_to_date(path.read_text()))
