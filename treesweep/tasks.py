"""What a task of your own is built from. `docs/own-task.md` has an example."""

from orchestrator.results.tasks.task import Metric, Task
from orchestrator.selection.outputs import Array

__all__ = ["Array", "Metric", "Task"]
