"""A sweep's trees as people read them: as text files, in the report's tree browser, and drawn."""

from collections.abc import Iterator, Sequence

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import HELD_OUT
from data_pipelines.trees import format_trees
from orchestrator.reports.formats import as_lines
from orchestrator.reports.plots.part_trees import part_tree_plot
from orchestrator.reports.plots.plot import Plot
from orchestrator.reports.tree_browser import View, browser_view
from orchestrator.results.analysis.part_examples import examples
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.rows import Result
from orchestrator.results.tasks.registry import Tasks, tree_tasks
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.selection.consensus import CONSENSUS
from orchestrator.selection.outputs import PART_TREES


def _file(task: TreeTask, stem: str, split: str, parse: Brackets) -> tuple[str, str]:
    name = f"{stem}.{split}{'.vision' if task.output == PART_TREES else ''}.txt"
    return name, as_lines(format_trees(task.sweep.source.words(split)[task.output.name], parse))


def _by_seed(tasks: Tasks, result: Result, splits: Sequence[str]) -> Iterator[tuple[int, str, TreeTask, Brackets]]:
    parses = {(split, task): task.read(result.epochs, split) for split in splits for task in tree_tasks(tasks)}
    for seed in sorted({trial.seed for trial in result.epochs}):
        yield from ((seed, split, task, seeds[seed]) for (split, task), seeds in parses.items() if seed in seeds)


def selected_tree_files(results: SweepResults) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each selected checkpoint's files, in the order in which `sweep.json` lists them."""
    objects = results.sweep.corpus.objects
    for splits in [[split] for split in HELD_OUT] if objects else [list(HELD_OUT)]:
        if objects:
            yield f"trees/objects.{splits[0]}.txt", as_lines(objects[splits[0]].ids.tolist())
        for result in results.configs:
            for seed, split, task, parse in _by_seed(results.tasks, result, splits):
                yield _file(task, f"trees/{result.name}/seed{seed}", split, parse)


def other_tree_files(results: SweepResults) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each file of consensus trees and of imported trees."""
    for task in tree_tasks(results.tasks):
        for result in results.configs:
            for split in (split for output, split in result.consensus if output == task.output.name):
                yield _file(task, f"{CONSENSUS}/{result.name}", split, result.consensus[task.output.name, split])
        for extra in (extra for extra in results.extras if extra.output == task.output.name):
            for split, parses in extra.parses.items():
                for seed, parse in enumerate(parses, start=1):
                    stem = f"{CONSENSUS}/{CONSENSUS}" if extra.voters else f"trees/{extra.name}/seed{seed}"
                    yield _file(task, stem, split, parse)


def first_seeds(results: SweepResults) -> tuple[list[Plot], list[View]]:
    """Show each row's first seed on test: return the plots of its part trees, and the views of the tree browser."""
    sweep = results.sweep
    plots = []
    views = []
    shown = {task.output.name: dict[str, Brackets]() for task in tree_tasks(results.tasks)}
    for extra in results.extras:
        shown[extra.output][extra.name] = extra.parses["test"][0]
    for result in results.configs:
        parses = list(_by_seed(results.tasks, result, ["test"]))
        trees = {task.output.name: parse for seed, _, task, parse in parses if seed == parses[0][0]}
        for output, parse in trees.items():
            shown[output][result.name] = parse
        if PART_TREES.name in trees and PART_TREES.name in sweep.spec.settings.report and result.configuration.train:
            title = f"{result.name}, seed {parses[0][0]}, on {sweep.corpus.name}"
            plots.append(part_tree_plot(examples(sweep, trees), result.name, title))
    for task in (task for task in reversed(tree_tasks(results.tasks)) if shown[task.output.name]):
        name = "parts" if task.output == PART_TREES else "sentences"
        words = sweep.source.words("test")[task.output.name]
        gold = task.gold("test")
        ids = sweep.corpus.objects["test"].ids.tolist() if sweep.corpus.objects else ()
        rows = shown[task.output.name]
        views.append(browser_view(name, words, gold, rows, scorer=task.test_scorer, method=task.method, ids=ids))
    return plots, views
