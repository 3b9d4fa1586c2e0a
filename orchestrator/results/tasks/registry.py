"""The tasks of a sweep: the built-in ones for its kind of data, and those that its models name in `extra_tasks`."""

from collections.abc import Sequence
from typing import Any, get_args

from data_pipelines.errors import InputError
from models.config import Ability
from models.importing import blaming, import_class
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.objects import Clustering, RetrievalTask
from orchestrator.results.tasks.task import Task
from orchestrator.results.tasks.trees import CaptionTrees, ObjectTrees, TreeTask
from orchestrator.selection.outputs import PART_TREES, WORD_TREES

Tasks = Sequence[Task[Any]]


def _outside_task(sweep: Sweep, name: str, path: str) -> Task[Any]:
    kind = import_class(path, "task")[1]
    if not issubclass(kind, Task):
        raise InputError(f"the task {path} is not a subclass of treesweep.tasks.Task")
    with blaming(f"the task {path}"):
        task: Task[Any] = kind(sweep)
    if lacking := [key for key in ("output", "title", "metrics") if not hasattr(task, key)]:
        raise InputError(f"the task {path} must define {' and '.join(lacking)}")
    if task.output.name != name:
        raise InputError(f"extra_tasks has the task {path} under {name!r}, but its output is {task.output.name!r}")
    return task


def tasks_of(sweep: Sweep) -> Tasks:
    tasks: list[Task[Any]] = [CaptionTrees(sweep)]
    if sweep.corpus.objects:
        tasks = [
            ObjectTrees(sweep, PART_TREES),
            ObjectTrees(sweep, WORD_TREES),
            Clustering(sweep),
            RetrievalTask(sweep),
        ]
    pairs = (pair for row in sweep.spec.configurations for pair in row.model.extra_tasks.items())
    for name, path in dict.fromkeys(pairs):
        if name in (*get_args(Ability), *(task.output.name for task in tasks)):
            raise InputError(f"the task {path}: another task has the output {name!r}. Give this one another name")
        tasks.append(_outside_task(sweep, name, path))
    return tasks


def reported(tasks: Tasks) -> Tasks:
    """Return the tasks that have a table: the built-in ones in the order of `report=`, and then the others."""
    order = {str(name): place for place, name in enumerate(tasks[0].sweep.spec.settings.report)}
    if not tasks[0].sweep.corpus.objects:
        return tasks
    shown = (task for task in tasks if task.is_reported)
    return sorted(shown, key=lambda task: order.get(task.output.name, len(order)))


def tree_tasks(tasks: Tasks) -> list[TreeTask]:
    return [task for task in tasks if isinstance(task, TreeTask)]


def reported_trees(tasks: Tasks) -> list[TreeTask]:
    return [task for task in tree_tasks(tasks) if task.is_reported]
