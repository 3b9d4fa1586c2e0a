"""The notes under a table, which say how its figures were made. Only the result files have each `Detail`."""

from collections.abc import Iterator, Sequence

from orchestrator.evaluation.bootstrap import LEVEL
from orchestrator.reports.formats import ABSENT, MARK, OUTSIDE_TEXT, READS_PUNCTUATION, UNDER_BASELINE
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Detail
from orchestrator.results.tasks.objects import RELEASE_MOST_PARTS, RELEASE_MOST_WORDS
from orchestrator.results.tasks.registry import Tasks, reported_trees
from orchestrator.selection.consensus import CONSENSUS

UNDER_BASELINE_NOTE = f"A row with {UNDER_BASELINE} does not beat the baseline, the strongest that needs no training."
MARK_NOTES = {
    OUTSIDE_TEXT: f"A row with {OUTSIDE_TEXT} uses outside text, through a pretrained language model.",
    READS_PUNCTUATION: f"A row with {READS_PUNCTUATION} is told where punctuation stood, in training or in parsing. "
    "The field's protocol hides that.",
}


def paper_note(source: str) -> str:
    return f"The paper's figures were not measured here. Their source: {source}."


def _not_trained_on(sweep: Sweep) -> Iterator[str]:
    by_count: dict[tuple[int, int], list[str]] = {}
    for name, (over, total) in sweep.too_long.items():
        if over:
            by_count.setdefault((over, total), []).append(name)
    for (over, total), names in by_count.items():
        yield f"{over:,} of {total:,} items are too long to train on, even in the last epoch ({', '.join(names)})."


def _warnings(sweep: Sweep) -> list[str]:
    return [f"Warning: {doubt}." for doubt in sweep.doubts]


def _changes(sweep: Sweep) -> Iterator[str]:
    if sweep.spec.changes:
        yield f"The command, or its protocol, set: {', '.join(sweep.spec.changes)}."


def caveats(sweep: Sweep) -> list[str]:
    """Return the notes that must go with a sweep's figures into any other table."""
    return [*_warnings(sweep), *_changes(sweep), *_not_trained_on(sweep)]


def _selection(results: SweepResults) -> Iterator[str]:
    sweep = results.sweep
    tasks = results.tasks
    settings = sweep.spec.settings
    outputs = [task.output for task in tasks if task.output.agreement]
    trained = {first.configuration: first.epochs for first, *_ in sweep.plan.values() if first.configuration.train}
    parsers = [row for row in trained if any(output.is_given_by(row.model) for output in outputs)]
    followed = {result.configuration: result.selected_by for result in results.configs if result.finished}
    rules = {row: followed.get(row, settings.selection.rule_for(row.model)) for row in parsers}
    agreeing = [row for row in parsers if rules[row] == "agreement"]
    for rule, words in (("last", "are the last epoch's"), ("likelihood", "are selected by dev likelihood")):
        names = [row.name for row in parsers if rules[row] == rule]
        if names:
            yield f"Checkpoints {words}" + (f": {', '.join(names)}." if len(names) < len(parsers) else ".")
    if settings.seeds > 1 and agreeing:
        within = "" if settings.selection.window is None else f", at most {settings.selection.window} apart"
        lasts = {trained[row] for row in agreeing}
        among = f"epochs 1 to {min(lasts)}" if len(lasts) == 1 else "each row's epochs"
        items = "a dev split cut from train" if sweep.corpus.objects else f"the dev {sweep.corpus.noun}s"
        subject = "Other checkpoints" if len(agreeing) < len(parsers) else "Checkpoints"
        yield f"{subject} are selected by the seeds' agreement on {items}, among {among}{within}."
        if names := [row.name for row in agreeing if row.train and row.train.first_length]:
            yield Detail(f"Selection skips epochs whose length limit is under dev's median length: {', '.join(names)}.")
    if others := [row.name for row in trained if row not in parsers]:
        yield f"A model with no trees to agree on is scored at its last epoch: {', '.join(others)}."


def direction_notes(sweep: Sweep) -> Iterator[str]:
    rows = sweep.spec.configurations
    reading = {"right": "forwards", "left": "backwards"}
    if found := [row.name for row in rows if row.staging.direction == "auto"]:
        direction = sweep.text.direction
        note = f"Direction: the training text branches to the {direction}, so it is read {reading[direction]} by "
        note += f"{', '.join(found)}."
        yield note if direction == "left" or any(row.train and row.name in found for row in rows) else Detail(note)
    if given := [row.name for row in rows if row.staging.direction == "left"]:
        yield f"Direction: left, as given, so the text is read backwards by {', '.join(given)}."


def _inputs(sweep: Sweep) -> Iterator[str]:
    """Say what the rows read, and what taught them."""
    rows = sweep.spec.configurations
    if names := [row.name for row in rows if row.staging.tokens == "words"]:
        which = "" if len(names) == len(rows) else f": {', '.join(names)}"
        yield Detail(f"The models see no punctuation, and they see all numbers as one word{which}.")
    if taught := [
        f"{row.name} is taught by {' and '.join(row.staging.teacher_entries)}" for row in rows if row.staging.teachers
    ]:
        yield Detail(f"Teachers guide training by parse-focusing: {'; '.join(taught)}.")
    if any(row.reads_segments for row in rows):
        yield MARK_NOTES[READS_PUNCTUATION]
    yield from direction_notes(sweep)
    if any(row.uses_outside_text for row in rows):
        yield MARK_NOTES[OUTSIDE_TEXT]


def method_notes(sweep: Sweep, shown: Tasks) -> Iterator[str]:
    """Say how the tasks that are `shown` are scored, and what the reader of a set of objects left out."""
    if parts := sweep.source.parts:
        yield from (f"{effect.capitalize()}: {count:,}; see problems.csv." for effect, count in parts.counts().items())
        yield Detail(f"{parts.hidden_parts:,} parts have no image, and are skipped as hidden.")
        if sweep.spec.settings.scoring.items == "release":
            limits = f"{RELEASE_MOST_WORDS} words or {RELEASE_MOST_PARTS} parts"
            yield f"As in the authors' release, items over {limits}, or with no binary gold, are not scored."
    yield from dict.fromkeys(note for task in shown for note in task.notes())
    if parts:
        yield "Every figure is on test, and 'all' pools the categories. ± is the standard deviation over seeds (n-1)."


def comparison_notes(results: SweepResults) -> Iterator[str]:
    """Explain the imported trees, the consensus, the baseline and the marks."""
    settings = results.sweep.spec.settings
    yield from (extra.note for extra in results.extras)
    if settings.consensus.of and not any(extra.voters for extra in results.extras):
        yield f"{CONSENSUS}: no row is fit to vote."
    has_gold = any(task.test_scorer for task in reported_trees(results.tasks))
    if has_gold and any(result.consensus for result in results.configs):
        yield Detail("The consensus column is the corpus F1 of the trees that agree most with a row's seeds.")
    if any("perplexity" in row.summary for result in results.configs for row in result.rows):
        yield Detail(
            "Dev PPL is the perplexity per word. Compare it only between rows with the same tokens and vocabulary."
        )
    baselines = [task.baseline[0] for task in reported_trees(results.tasks) if task.baseline]
    if baselines:
        yield UNDER_BASELINE_NOTE
    if "edge" in baselines or any(row.model.name == "edge" for row in results.sweep.spec.with_stages()):
        yield Detail(
            "The edge parser only counts words. It finds its direction from the training text, and MSCOCO's dev "
            "gold guided its design."
        )
    if any("may_be_best" in row.together for result in results.configs for row in result.rows):
        yield f"A row with {MARK} may be the best: it is not under the baseline, and no other row is shown to beat it."
        yield Detail(
            f"The {MARK} comes from multiple comparisons with the best at {1 - LEVEL:.0%}, by a bootstrap over seeds "
            f"and sentences. A row has {ABSENT} if it takes no part, or if all its seeds trail another row's but are "
            "too few to prove it."
        )


def sweep_notes(results: SweepResults, methods: Sequence[str]) -> list[str]:
    """Return the flags, the data and the settings, then `methods`, and last how the checkpoints were selected."""
    sweep = results.sweep
    spec = results.sweep.spec
    notes = [f"{result.name}: {flag}." for result in results.configs for flag in result.flags]
    notes += _warnings(sweep)
    notes += [sweep.describe_data(), *sweep.source.notes]
    if spec.preset:
        notes.append(f"Generated data gets a smaller preset: {', '.join(spec.preset)}.")
    notes += _changes(sweep)
    if sweep.vectors:
        notes.append(f"fastText vectors: {sweep.vectors.description}.")
    if sweep.inputs.text_size:
        notes.append(Detail(f"The text features come from {spec.settings.text_model}, which is frozen."))
    for named in filter(None, dict.fromkeys(row.staging.named_categories for row in spec.configurations)):
        names = ", ".join(row.name for row in spec.configurations if row.staging.named_categories == named)
        notes.append(f"These rows are trained and selected on {' and '.join(named)} alone: {names}.")
    notes += [*_inputs(sweep), *_not_trained_on(sweep), *methods, *_selection(results)]
    return [*notes, *([paper_note(sweep.paper.source)] if sweep.paper else [])]
