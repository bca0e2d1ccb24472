"""Links to the daemon's own pages, and between the dashboards."""

from grafana_foundation_sdk.builders.dashboard import DashboardLink
from grafana_foundation_sdk.models.dashboard import DashboardLinkType

MODEL_UID = "driftgate-model"


def _page(title: str, path: str, query: str = "") -> DashboardLink:
    url = f"${{pages:raw}}{path}?model=${{model}}{query}"
    return DashboardLink(title).type(DashboardLinkType.LINK).url(url).target_blank(True)


ALARMS = _page("The alarms, and the records behind them", "/alarms")
ALARM_OF_KIND = _page("The records behind the latest such alarm", "/alarms/${__field.labels.kind}")
UNFIT = _page("The unfit log", "/unfit")
UNFIT_FOR_REASON = _page(
    "The records that are unfit for this reason",
    "/unfit",
    "&assumption=${__field.labels.assumption}&field=${__field.labels.field}",
)
DRIFT = _page("Each field beside its baseline", "/drift")
LABELLING = _page("Label the waiting records", "/label")
HARVEST = _page("The groups of unseen records", "/harvest")

MODEL_IN_ROW = (
    DashboardLink("This model's dashboard")
    .type(DashboardLinkType.LINK)
    .url(
        f"/d/{MODEL_UID}?var-model=${{__value.raw}}&${{datasource:queryparam}}&${{pages:queryparam}}&${{__url_time_range}}"
    )
)
