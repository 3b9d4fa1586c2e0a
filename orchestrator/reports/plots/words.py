"""Figures 1, 2, 4 and 5 of Kojima et al. (2020): what narrow tags say of words."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.prepare.collection import ImagePlace
from data_pipelines.prepare.image_features import open_photograph
from data_pipelines.text.tags import UNIVERSAL
from orchestrator.reports.plots.plot import BLUE, INK, Plot, new_figure, wrapped
from orchestrator.results.analysis.study import Study

_NOUNS_NAMED = 45
_EXAMPLES = 5
_COLOURS = dict(zip(UNIVERSAL, [*(f"C{n}" for n in (0, 1, 2, 4, 5, 3, 6, 8, 9, 7)), "black", "tan"], strict=True))


def _steadiest(study: Study, width: int) -> str | None:
    """Choose, among the configurations with tags of that width, the one whose seeds agree most."""
    names = [name for name, row in study.results.items() if row.finished and row.configuration.model.tag_width == width]
    return max(names, key=lambda name: study.results[name].row().summary.get("dev_self_f1", 0), default=None)


def _draw_tags(axes: Axes, tags: NDArray[np.float32], parts_of_speech: dict[int, str]) -> None:
    present = [tag for tag in UNIVERSAL if tag in parts_of_speech.values()]
    jitter = np.random.RandomState(0).uniform(-0.3, 0.3, len(tags))
    for place, tag in enumerate(present):
        words = [word for word in parts_of_speech if parts_of_speech[word] == tag]
        heights = tags[words, 1] if tags.shape[1] == 2 else place + jitter[words]
        axes.scatter(tags[words, 0], heights, 9, _COLOURS[tag], alpha=0.6, linewidths=0, label=tag)
    if tags.shape[1] == 1:
        axes.set_yticks(range(len(present)), present)
        axes.invert_yaxis()
        axes.set_xlabel("tag (to the right, what the parser treats as concrete)")
    else:
        axes.legend(fontsize=8, markerscale=2, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        axes.set(xlabel="first dimension", ylabel="second dimension")


def _tags_plot(study: Study, names: Sequence[str], title: str) -> Plot:
    figure = new_figure(title, 6.2 * len(names), 4.6)
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        _draw_tags(axes, study.word_tags(name)[0], study.parts_of_speech)
        axes.set_title(wrapped(f"{name}, seed {study.seeds(name)[0].trial.seed}", 65), fontsize=10)
    caption = (
        f"The {len(study.parts_of_speech):,} words of the dev sentences, by their commonest universal tag there. "
        "Of each width, the configuration whose seeds agree most is shown."
    )
    return Plot("word-tags", "Tags by part of speech", caption, figure)


def _order_plot(study: Study, nouns: Sequence[int], tags: Sequence[NDArray[np.float32]], title: str) -> Plot:
    values = np.array([seed[nouns, 0] for seed in tags])
    values = (values - values.mean(1, keepdims=True)) / (values.std(1, keepdims=True) + 1e-12)
    figure = new_figure(title, 12, 4.2)
    places = np.unique(np.linspace(0, len(nouns) - 1, _NOUNS_NAMED).round().astype(int))
    axes = figure.subplots()
    axes.fill_between(range(len(nouns)), values.min(0), values.max(0), color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(places, values.mean(0)[places], "o", color=INK, markersize=4)
    names = [study.corpus.vocabulary.words[nouns[place]] for place in places]
    axes.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor", fontsize=9, parse_math=False)
    axes.set_ylabel("tag, in standard deviations")
    axes.invert_xaxis()
    axes.spines[["top", "right"]].set_visible(False)
    caption = (
        f"{len(nouns):,} nouns by mean rank over the seeds, the most concrete on the right; {len(places)} are named. "
        "The band spans the seeds."
    )
    return Plot("nouns", "Nouns in order of concreteness", caption, figure)


def _draw_noun(axes: Axes, study: Study, noun: int) -> bool:
    """Draw a noun with its captions, and return whether it had a photograph."""
    train = study.sweep.train
    photographs = study.sweep.source.photographs
    places = np.flatnonzero(train.sentences.ids == noun)
    rows = np.unique(np.searchsorted(train.sentences.lengths.cumsum(), places, side="right"))
    shown = False
    if photographs and train.images:
        with suppress(InputError):  # it has moved since
            photograph = open_photograph(ImagePlace.named(photographs[train.images.rows[rows[0]]]))
            photograph.thumbnail((256, 256))
            axes.imshow(photograph)
            shown = True
    texts = [textwrap.fill(study.corpus.captions["train"][row], 34, max_lines=3) for row in rows[: 1 if shown else 3]]
    if shown:
        axes.set_xlabel(texts[0], fontsize=8, parse_math=False)
    else:
        axes.text(0.5, 0.97, "\n\n".join(texts), ha="center", va="top", fontsize=8, parse_math=False)
    word = study.corpus.vocabulary.words[noun]
    axes.set_title(wrapped(f"{word} ({study.counts[noun]:,})", 20), fontweight="bold", parse_math=False)
    axes.set(xticks=[], yticks=[], frame_on=False)
    return shown


def _extremes_plot(study: Study, nouns: Sequence[int], title: str) -> Plot:
    figure = new_figure(title, 12, 4.8)
    count = min(_EXAMPLES, len(nouns) // 2)
    groups = {"most concrete": nouns[:count], "least concrete": nouns[::-1][:count]}
    for row, (name, group) in zip(figure.subplots(2, count, squeeze=False), groups.items(), strict=True):
        row[0].set_ylabel(name, fontsize=11)
        if any([_draw_noun(axes, study, noun) for axes, noun in zip(row, group, strict=True)]):  # noqa: C419
            figure.set_figheight(6.4)
    caption = "Each noun has its count in the training sentences, and the first of those that hold it."
    return Plot("extreme-nouns", "The most and least concrete nouns", caption, figure)


def word_plots(study: Study, title: str) -> list[Plot]:
    """Draw the plots of words, if the dev gold has parts of speech and a model has narrow tags."""
    one = _steadiest(study, 1)
    two = _steadiest(study, 2)
    names = [name for name in (one, two) if name]
    if not study.parts_of_speech or not names:
        return []
    plots = [_tags_plot(study, names, title)]
    tags = study.word_tags(one)
    nouns = study.nouns_by_concreteness(tags) if tags else []
    if len(nouns) > 1:
        plots += [_order_plot(study, nouns, tags, f"{title}: {one}"), _extremes_plot(study, nouns, f"{title}: {one}")]
    return plots
