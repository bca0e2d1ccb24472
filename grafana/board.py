"""What every dashboard has: its variables, the alarms as annotations, and rows of panels."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

from grafana.panels import DATASOURCE, Panel
from grafana.queries import level, series
from monitor.config import DEFAULT_LISTEN
from monitor.metrics import catalogue

TAG = "driftgate"


def board(
    uid: str, title: str, description: str, rows: Mapping[str, Sequence[Panel]], *, one_model: bool = False
) -> model.Dashboard:
    others = dashboard.DashboardLink(TAG).type(model.DashboardLinkType.DASHBOARDS).tags([TAG]).keep_time(True)
    built = dashboard.Dashboard(f"driftgate: {title}").uid(uid).description(description).tags([TAG]).link(others)
    built.readonly().time("now-1h", "now").refresh("1m").tooltip(model.DashboardCursorSync.CROSSHAIR)
    built.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    built.with_variable(_any_of(_choice("job", catalogue.BUILD.name)))
    built.with_variable(_any_of(_choice("instance", f'{catalogue.BUILD.name}{{job=~"$job"}}')))
    models = _choice("model", series(catalogue.RECORDS, model=".+"))
    built.with_variable(models if one_model else _any_of(models))
    built.with_variable(_pages())
    built.annotation(_alarms("Harm", "accuracy_decay|concept_drift", "red"))
    built.annotation(_alarms("Drift", "data_drift|unfit_rate", "orange"))
    ids = count(1)
    for heading, panels in rows.items():
        built.with_row(dashboard.Row(heading).id(next(ids)))
        for panel in panels:
            built.with_panel(panel.id(next(ids)))
    return built.build()


def _choice(label: str, selector: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(label.title()).datasource(DATASOURCE)
    variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(model.VariableSort.ALPHABETICAL_ASC)
    return variable.query(f"label_values({selector}, {label})")


def _any_of(variable: dashboard.QueryVariable) -> dashboard.QueryVariable:
    everything = model.VariableOption(text=["All"], value=["$__all"])
    return variable.multi(True).include_all(True).all_value(".+").current(everything)


def _pages() -> dashboard.TextBoxVariable:
    address = f"http://{DEFAULT_LISTEN}"
    variable = dashboard.TextBoxVariable("pages").label("Pages").default_value(address)
    variable.description("Where your browser finds the daemon's pages, with no slash at the end.")
    return variable.current(model.VariableOption(text=address, value=address))


def _alarms(name: str, kinds: str, colour: str) -> dashboard.AnnotationQuery:
    annotation = dashboard.AnnotationQuery().name(name).datasource(DATASOURCE).enable(True).icon_color(colour)
    annotation.title_format("{{kind}}").text_format("{{model}}").tag_keys("model,kind")
    return annotation.expr(f"{level(catalogue.ALARM, 'model kind', kind=kinds)} == 1")
