"""Sentences that two configurations parse differently, each of them steadily."""

from orchestrator.reports.plots.plot import Plot, draw_tree, new_figure
from orchestrator.results.analysis.disputes import disputes
from orchestrator.results.analysis.study import Study

_SENTENCES = 4


def _pair(study: Study) -> list[str]:
    """Choose the analysis's last variant and its reference, or else the two trained rows whose seeds agree most."""
    steady = {
        name: result.row().summary["dev_self_f1"]
        for name, result in study.results.items()
        if result.configuration.train and "dev_self_f1" in result.row().summary
    }
    for row in reversed(study.sweep.spec.settings.analysis.rows):
        if row.variants[0] in steady and row.reference in steady:
            return [row.variants[0], row.reference]
    return sorted(steady, key=steady.__getitem__)[-2:]


def dispute_plots(study: Study, title: str) -> list[Plot]:
    if len(names := _pair(study)) < 2:
        return []
    one, other = ([study.trees(seed, "dev") for seed in study.seeds(name)] for name in names)
    if not (found := disputes(one, other, _SENTENCES)):
        return []
    figure = new_figure(title, 14, 1.7 * len(found) + 0.8)
    subplots = figure.subplots(len(found), 2, squeeze=False)
    for dispute, pair in zip(found, subplots, strict=True):
        words = study.corpus.captions["dev"][dispute.row].split()
        for axes, tree, rival in zip(pair, dispute.trees, dispute.trees[::-1], strict=True):
            draw_tree(axes, tree, rival, len(words), level=1)
            axes.set_xticks(range(len(words)), words, fontsize=8.5, parse_math=False)
            axes.set(yticks=[], frame_on=False)
            axes.tick_params(length=0)
        pair[0].set_ylabel(f"F1 within {dispute.within:.0f}\nbetween {dispute.between:.0f}", fontsize=8)
    for axes, name in zip(subplots[0], names, strict=True):
        axes.set_title(name, fontsize=10)
    caption = (
        "Dev sentences on which seeds agree, and the two models do not. Dotted red: a span that the other lacks. "
        "F1 here drops the whole-sentence span."
    )
    return [Plot("disputes", "Where two models part ways", caption, figure)]
