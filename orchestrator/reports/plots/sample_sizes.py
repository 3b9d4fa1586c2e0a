"""Learning curves: test F1 against the number of training sentences."""

from matplotlib.axes import Axes

from orchestrator.reports.plots.plot import INK, Plot, new_figure
from orchestrator.results.series import BASELINE, MEAN, Column, Series, SeriesRow

_MARKERS = "osD^v"


def _draw(axes: Axes, column: Column, rows: list[SeriesRow], place: int) -> None:
    metric = column.metric("f1")
    known = [row for row in rows if metric in row.numbers]
    if not known:
        return
    sizes = [row.numbers[Column(column.data).metric("sentences")] for row in known]
    means = [row.numbers[metric] for row in known]
    if known[0].name == BASELINE:
        axes.plot(sizes, means, color=INK, linestyle="--", label="the strongest baseline")
    else:
        spread = [row.numbers.get(f"{metric}_std", 0) for row in known]
        label = " ".join([known[0].name, *known[0].marks])
        axes.errorbar(
            sizes, means, spread, color=f"C{place}", marker=_MARKERS[place % len(_MARKERS)], capsize=3, label=label
        )
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])


def sample_size_curves(series: Series) -> list[Plot]:
    """Draw a figure for each column that has gold, if the series has several sizes."""
    by_name: dict[str, list[SeriesRow]] = {}
    for row in series.rows():
        by_name.setdefault(row.name, []).append(row)
    plots = []
    for column in (column for column in series.columns if column.data != MEAN and series.steps > 1):
        data = series.parts[column.data][-1]
        if (column.test_set or "") not in data.table.baselines:
            continue
        generated = " (GENERATED data)" if data.record.data.generated else ""
        figure = new_figure(f"{series.name}: learning curve on {column.heading}{generated}", 8.5, 4.2)
        axes = figure.subplots()
        axes.set_xscale("log")
        axes.minorticks_off()
        for place, rows in enumerate(by_name.values()):
            _draw(axes, column, rows, place)
        axes.set(xlabel="training sentences", ylabel="corpus F1 on test")
        axes.grid(alpha=0.25)
        legend = axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)
        caption = "Each point is a mean over the seeds, with their standard deviation. The table has each size's steps."
        plots.append(
            Plot(f"curve-{column.heading.replace(' ', '-')}", f"Learning curve on {column.heading}", caption, figure)
        )
    return plots
