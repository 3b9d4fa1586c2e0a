"""The result files of a sweep over objects."""

from collections.abc import Iterator, Mapping, Sequence

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import HELD_OUT
from data_pipelines.remote import Location
from data_pipelines.trees import format_trees
from orchestrator.results.browser import browser_view
from orchestrator.results.csv_rows import REVIEW_FIGURES, common_columns, guest_columns
from orchestrator.results.files import write_sweep
from orchestrator.results.formats import as_csv, as_lines, as_markdown
from orchestrator.results.guests import Guest
from orchestrator.results.objects.drawing import part_tree_plot
from orchestrator.results.objects.examples import examples
from orchestrator.results.objects.judge import ALL, Judge
from orchestrator.results.objects.outcome import findings_by_seed
from orchestrator.results.objects.tables import MEASURES, statistics_table
from orchestrator.results.outcome import Outcome
from orchestrator.results.review import Review
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import Table, comparable_paper

_MODALITY = {"vision": "vision", "language": "language", "clusters": "vision", "retrieval": "both"}
_FIGURES = [measure + suffix for own in MEASURES.values() for measure in own for suffix in ("", "_std")]
_FIGURES = [*dict.fromkeys(_FIGURES), "self_f1", "commonest"]


def _csv_rows(sweep: Sweep, outcome: Outcome) -> Iterator[dict[str, object]]:
    """One for each category and modality."""
    configuration, categories = outcome.configuration, sweep.corpus.categories
    abilities = [ability for ability in sweep.spec.settings.report if ability in configuration.model.abilities]
    paper = comparable_paper(sweep.spec)
    published = paper.figures(configuration.name) if paper else {}
    for modality in dict.fromkeys(_MODALITY[ability] for ability in abilities) or [""]:
        for category in (ALL, *categories):
            prefixes = [f"{ability}_{category}_" for ability in abilities if _MODALITY[ability] == modality]

            def pick(figures: Mapping[str, float], name: str, prefixes: list[str] = prefixes) -> float | None:
                return next((figures[prefix + name] for prefix in prefixes if prefix + name in figures), None)

            sizes = outcome.cluster_sizes.get(category, []) if modality == "vision" else []
            shared = common_columns(sweep, outcome, category=None if category == ALL else category)
            row: dict[str, object] = {"config": configuration.name, "category": category, "modality": modality}
            row |= {"seeds": shared["seeds"]} | {name: pick(outcome.summary, name) for name in _FIGURES}
            row |= {"cluster_sizes": "; ".join(" ".join(map(str, own)) for own in sizes)}
            row |= {"train_on": "+".join(configuration.staging.train_on)} | shared
            if paper:
                row |= {f"paper_{name}": pick(published, name) for own in MEASURES.values() for name in own}
            yield row | {name: pick(outcome.summary, name) for name in REVIEW_FIGURES}


def _guest_rows(sweep: Sweep, guest: Guest) -> Iterator[dict[str, object]]:
    for category in (ALL, *sweep.corpus.categories):
        figures = {name: guest.summary.get(f"{guest.modality}_{category}_{name}") for name in _FIGURES + REVIEW_FIGURES}
        yield guest_columns(sweep, guest) | {"category": category, "modality": guest.modality} | figures


def _whole_trees(sweep: Sweep, outcome: Outcome, judge: Judge, split: str) -> dict[int, Mapping[str, Brackets]]:
    """By seed and modality, for the seeds that lack no category."""
    trees = {seed: judge.with_all(own) for seed, own in findings_by_seed(sweep, outcome.epochs, split).items()}
    return {seed: own[ALL] for seed, own in trees.items() if ALL in own}


def write_object_results(
    sweep: Sweep, outcomes: Sequence[Outcome], tables: Sequence[Table], judge: Judge, review: Review | None = None
) -> Location:
    corpus, parts = sweep.corpus, sweep.source.parts
    assert parts
    guests = review.guests if review else []
    rows = [row for outcome in outcomes for row in _csv_rows(sweep, outcome)]
    files: dict[str, str | bytes] = {
        "results.csv": as_csv(rows + [row for guest in guests for row in _guest_rows(sweep, guest)]),
        "problems.csv": as_csv([problem._asdict() for problem in parts.problems], ["path", "effect", "cause"]),
        "statistics.md": as_markdown(statistics_table(sweep.source)),
    }
    firsts: dict[str, tuple[int, Mapping[str, Brackets]]] = {}
    for split in HELD_OUT:
        files[f"trees/objects.{split}.txt"] = as_lines(corpus.objects[split].ids.tolist())
        words = sweep.source.words(split)
        for outcome in outcomes:
            name = outcome.configuration.name
            for seed, trees in _whole_trees(sweep, outcome, judge, split).items():
                for modality, brackets in trees.items():
                    kind = f"{split}.vision" if modality == "vision" else split
                    files[f"trees/{name}/seed{seed}.{kind}.txt"] = as_lines(format_trees(words[modality], brackets))
                if split == "test":
                    firsts.setdefault(name, (seed, trees))
    settings, trained = sweep.spec.settings, {own.name for own in sweep.spec.configurations if own.train}
    plots = [
        part_tree_plot(examples(sweep, trees), name, f"{name}, seed {seed}, on {corpus.name}")
        for name, (seed, trees) in firsts.items()
        if "vision" in trees and "vision" in settings.report and name in trained
    ]
    kinds = {"language": ("sentences", sweep.source.gold["test"]), "vision": ("parts", parts.part_trees["test"])}
    views, words, root_counts = [], sweep.source.words("test"), settings.scoring.convention == "vgnsl"
    for modality, (title, gold) in kinds.items():
        parses = {guest.name: guest.parses["test"][0] for guest in guests if guest.modality == modality}
        parses |= {name: trees[modality] for name, (_, trees) in firsts.items() if modality in trees}
        views += [browser_view(title, words[modality], gold, parses, root_counts=root_counts)] if parses else []
    return write_sweep(sweep, outcomes, tables, files, plots=plots, views=views, review=review)
