"""Tables 1 to 5 of Hong et al. (2021), as text in cells."""

from collections.abc import Sequence
from dataclasses import replace

from data_pipelines.partit.statistics import statistics
from data_pipelines.source import Source
from models.config import Ability
from orchestrator.evaluation.retrieval import CANDIDATES, DRAWS
from orchestrator.results.guests import Guest
from orchestrator.results.notes import comparable_paper, sweep_notes
from orchestrator.results.objects.judge import ALL, MODALITIES, Judge
from orchestrator.results.outcome import Outcome
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import Table, cell, figure_rows, review_columns
from orchestrator.spec.conventions import describe_method

_F1 = {"corpus_f1": " C", "sentence_f1": " I"}
MEASURES: dict[Ability, dict[str, str]] = {
    "vision": _F1,
    "language": _F1,
    "clusters": {"accuracy": ""},
    "retrieval": {"text_to_image": " IR", "image_to_text": " TR"},
}
_TITLES = {"vision": "vision F1", "language": "language F1", "clusters": "clustering", "retrieval": "retrieval"}


def headlines(ability: Ability) -> list[str]:
    """The names of its main figures."""
    return [
        f"{ability}_{ALL}_{name}" for name in (("corpus_f1", "self_f1") if ability in MODALITIES else MEASURES[ability])
    ]


def _table(sweep: Sweep, outcomes: Sequence[Outcome], ability: Ability, guests: Sequence[Guest]) -> Table:
    categories = (ALL, *sweep.corpus.categories)
    columns = {
        f"{ability}_{category}_{measure}": category + sign
        for category in categories
        for measure, sign in MEASURES[ability].items()
    }
    guests = [guest for guest in guests if guest.modality == ability]
    if ability in MODALITIES:
        columns[f"{ability}_{ALL}_self_f1"] = "self-F1"
        columns |= review_columns(outcomes, guests, f"{ability}_{ALL}_")
    rows = figure_rows(sweep, outcomes, list(columns), guests=guests)
    if ability == "clusters":
        shares = {name: value for outcome in outcomes for name, value in outcome.summary.items()}
        commonest = (cell(shares, f"clusters_{category}_commonest", deviation=False) for category in categories)
        rows.append(["(commonest part)", "", *commonest])
    title = f"{sweep.title}: {_TITLES[ability]}"
    return Table(title, ["config", "seeds", *columns.values()], rows, [])


def _methods(sweep: Sweep, judge: Judge, abilities: Sequence[Ability]) -> list[str]:
    scoring, parts = sweep.spec.settings.scoring, sweep.source.parts
    assert parts
    notes = [f"{effect.capitalize()}: {count:,}; see problems.csv." for effect, count in parts.counts().items()]
    notes.append(f"Parts with no image, skipped as hidden: {parts.hidden_parts:,}.")
    if scoring.items == "release":
        notes.append(
            "As in the authors' release, items over 45 words or 60 parts, or with no binary gold, are not scored."
        )
    if modalities := [modality for modality in MODALITIES if modality in abilities]:
        method = describe_method(scoring.convention, scoring.punctuation)
        notes.append(f"C is corpus F1 and I the mean of each item's F1, {method}.")
        for modality in modalities:
            scorer, nouns = judge.scorer("test", modality, ALL), ("objects", "parts") if modality == "vision" else ()
            notes.append(f"Gold, {modality}: {scorer.describe(*nouns) if scorer else 'none'}.")
    if "clusters" in abilities:
        notes.append(
            "Accuracy of the best one-to-one match of clusters to part types; results.csv has the clusters' sizes."
        )
    if "retrieval" in abilities:
        notes.append(
            f"IR finds a sentence's object and TR an object's sentence, among {CANDIDATES} of its category, over "
            f"{DRAWS} seeded draws; chance is {100 / CANDIDATES}. A category needs {CANDIDATES} test objects."
        )
    return [*notes, "All on test; 'all' pools the categories. ± is the standard deviation over seeds (n-1)."]


def make_tables(
    sweep: Sweep,
    outcomes: Sequence[Outcome],
    judge: Judge,
    *,
    guests: Sequence[Guest] = (),
    notes: Sequence[str] = (),
    more: Sequence[Table] = (),
) -> list[Table]:
    """One for each ability that is reported, and then `more`. The full notes are on the last."""
    able = {
        ability: own
        for ability in sweep.spec.settings.report
        if (own := [outcome for outcome in outcomes if ability in outcome.configuration.model.abilities])
    }
    tables = [_table(sweep, own, ability, guests) for ability, own in able.items()]
    shown = {outcome.configuration.name for own in able.values() for outcome in own}
    if rest := [outcome for outcome in outcomes if outcome.configuration.name not in shown]:
        title = f"{sweep.title}: trained, with nothing to report"
        tables.append(Table(title, ["config", "seeds"], figure_rows(sweep, rest, []), []))
    notes = sweep_notes(sweep, outcomes, [*_methods(sweep, judge, list(able)), *notes])
    # In LaTeX each table stands alone.
    scoring, paper = sweep.spec.settings.scoring, comparable_paper(sweep.spec)
    brief = [
        f"F1 is in the {describe_method(scoring.convention, scoring.punctuation)}; C by corpus, I by item.",
        *([f"The paper's figures: {paper.source}."] if paper else []),
        ("With a smaller preset for generated data. " if sweep.spec.preset else "") + "See the last table's notes.",
    ]
    *others, last = *tables, *more
    others = [replace(table, notes=table.notes or [" ".join(brief)]) for table in others]
    return [*others, replace(last, notes=[*last.notes, *notes])]


def statistics_table(source: Source) -> Table:
    assert source.parts
    columns = statistics(source)
    rows = [[name, *(f"{column[name]:,.10g}" for column in columns.values())] for name in columns[ALL]]
    notes = [
        "Over train, dev and test, and the parts that have an image.",
        "Gold trees have no labels, so a rule is told by the types of part under each child, unlike the paper's.",
        *(f"{effect.capitalize()}: {count:,}." for effect, count in source.parts.counts().items()),
    ]
    return Table(f"Statistics of {source.corpus.name}", ["", *columns], rows, notes)
