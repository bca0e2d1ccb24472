"""The few kinds of panel that the dashboards use."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple, TypeVar, get_args

from grafana_foundation_sdk.builders import bargauge, common, prometheus, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.builders.dashboard import DashboardLink, FieldColor
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.queries import STATE_CODES
from monitor.accuracy.settings import Headline

DATASOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE, COUNT, PER_SECOND, SECONDS, BYTES, PLAIN = "percentunit", "short", "cps", "s", "bytes", "none"
ERROR_SERIES = "/^(mae|rmse|bias)\\b.*/"  # in the prediction's own units, where other metrics are shares
CHART_HEIGHT, NUMBER_HEIGHT = 8, 4
STATE_LOOKS = {
    "ok": ("ok", "green"),
    "short_of_data": ("cannot tell", "#808080"),
    "failed": ("failed", "orange"),
    "firing": ("firing", "red"),
}

Panel = timeseries.Panel | stat.Panel | bargauge.Panel | statetimeline.Panel | table.Panel
SomePanel = TypeVar("SomePanel", timeseries.Panel, stat.Panel, bargauge.Panel, statetimeline.Panel, table.Panel)


class Column(NamedTuple):
    query: str
    unit: str = PLAIN
    is_state: bool = False


def chart(title: str, description: str, unit: str, lines: Mapping[str, str], width: int = 12) -> timeseries.Panel:
    """`lines` has a query for each legend."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(styles.LegendDisplayMode.LIST)
    tooltip = common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
    panel = timeseries.Panel().legend(legend.placement(styles.LegendPlacement.BOTTOM)).tooltip(tooltip)
    panel.show_points(styles.VisibilityMode.NEVER).line_width(1)
    return _described(panel, title, description, unit, width).targets([*_targets(lines, over_time=True)])


def quality_chart(title: str, description: str, lines: Mapping[str, str], width: int = 12) -> timeseries.Panel:
    """Each legend starts with the metric, which decides its unit."""
    return chart(title, description, SHARE, lines, width).override_by_regexp(ERROR_SERIES, _set(unit=COUNT))


def with_band(panel: timeseries.Panel) -> timeseries.Panel:
    """Shade between the lines `METRIC upper` and `METRIC lower`."""
    for metric in get_args(Headline):
        panel.override_by_name(f"{metric} upper", _set(custom_fillBelowTo=f"{metric} lower", custom_fillOpacity=20))
    edge = _set(color=_fixed("blue"), custom_lineWidth=0, custom_hideFrom=styles.HideSeriesConfig(legend=True))
    panel.override_by_regexp("/.* (upper|lower)/", edge)
    return panel.override_by_regexp("/.* estimate/", _set(color=_fixed("blue"), custom_lineWidth=2))


def with_dashed(panel: timeseries.Panel, ending: str, colour: str) -> timeseries.Panel:
    dashed = _set(color=_fixed(colour), custom_lineStyle={"fill": "dash", "dash": [8, 8]})
    return panel.override_by_regexp(f"/.*{ending}/", dashed)


def number(title: str, description: str, unit: str, query: str, width: int = 4) -> stat.Panel:
    panel = stat.Panel().reduce_options(_latest()).color_mode(styles.BigValueColorMode.NONE).no_value("unknown")
    _described(panel, title, description, unit, width).height(NUMBER_HEIGHT)
    return panel.targets([*_targets({title: query}, over_time=False)])


def word(title: str, description: str, label: str, query: str) -> stat.Panel:
    """Shows a label of the series."""
    panel = number(title, description, PLAIN, query).text_mode(styles.BigValueTextMode.NAME)
    return panel.targets([*_targets({f"{{{{{label}}}}}": query}, over_time=False)])


def bars(title: str, description: str, legend: str, query: str) -> bargauge.Panel:
    """Largest first."""
    panel = bargauge.Panel().reduce_options(_latest()).orientation(styles.VizOrientation.HORIZONTAL).min(0)
    panel.display_mode(styles.BarGaugeDisplayMode.BASIC).color_scheme(_one_colour("blue")).no_value("none")
    panel.display_name(legend.replace("{{", "${__field.labels.").replace("}}", "}"))  # or a lone bar has no name
    targets = _targets({legend: f"sort_desc({query})"}, over_time=False)
    return _described(panel, title, description, PLAIN, 6).targets([*targets])


def states(title: str, description: str, lines: Mapping[str, str]) -> statetimeline.Panel:
    """The queries give codes from `STATE_CODES`."""
    panel = statetimeline.Panel().mappings(_state_names()).color_scheme(_one_colour("text")).merge_values(True)
    panel.legend(common.VizLegendOptions().show_legend(False)).fill_opacity(80).row_height(0.9)
    return _described(panel, title, description, PLAIN, 24).targets([*_targets(lines, over_time=True)])


def model_table(title: str, description: str, columns: Mapping[str, Column], link: DashboardLink) -> table.Panel:
    """A row for each model."""
    targets = _targets({name: column.query for name, column in columns.items()}, over_time=False)
    names = {f"Value #{letter}": name for letter, name in zip(ascii_uppercase, columns, strict=False)}
    panel = _described(table.Panel(), title, description, PLAIN, 24)
    panel.targets([target.format(PromQueryFormat.TABLE) for target in targets])
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    tidied = {"excludeByName": {"Time": True}, "renameByName": names}
    panel.with_transformation(model.DataTransformerConfig("organize", options=tidied))
    # A cell with no value would otherwise be green.
    state = _set(mappings=_state_names(), color=_fixed("transparent"), custom_cellOptions={"type": "color-background"})
    for name, column in columns.items():
        panel.override_by_name(name, state if column.is_state else _set(unit=column.unit))
    return panel.override_by_name("model", _set(links=[link.build()]))


def linked(panel: SomePanel, link: DashboardLink) -> SomePanel:
    """From the panel's header, and from each of its values."""
    return panel.links([link]).data_links([link])


def _described(panel: SomePanel, title: str, description: str, unit: str, width: int) -> SomePanel:
    return (
        panel.title(title).description(description).unit(unit).datasource(DATASOURCE).span(width).height(CHART_HEIGHT)
    )


def _targets(lines: Mapping[str, str], over_time: bool) -> Sequence[prometheus.Dataquery]:
    queries = [
        prometheus.Dataquery().datasource(DATASOURCE).ref_id(letter).expr(query).legend_format(legend)
        for letter, (legend, query) in zip(ascii_uppercase, lines.items(), strict=False)
    ]
    return [query.range() if over_time else query.instant() for query in queries]


def _set(**properties: object) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name.replace("_", "."), value) for name, value in properties.items()]


def _one_colour(colour: str) -> FieldColor:
    return FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def _fixed(colour: str) -> model.FieldColor:
    return _one_colour(colour).build()


def _latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _state_names() -> list[model.ValueMapping]:
    looks = {str(code): model.ValueMappingResult(*STATE_LOOKS[state]) for state, code in STATE_CODES.items()}
    return [model.ValueMap(looks)]
