"""The notes under a table, which say how its figures were made."""

from collections.abc import Iterator, Sequence

from orchestrator.results.outcome import Outcome
from orchestrator.results.sweep import Sweep
from orchestrator.spec.conventions import describe_method
from orchestrator.spec.settings import Paper, Spec
from orchestrator.workload.workload import too_long


def comparable_paper(spec: Spec) -> Paper | None:
    """The paper's figures, unless ours are counted another way."""
    paper, scoring = spec.paper, spec.settings.scoring
    if paper and paper.convention == scoring.convention and scoring.punctuation == "keep":
        return paper if any(configuration.name in paper.rows for configuration in spec.configurations) else None
    return None


def scoring_note(sweep: Sweep) -> str:
    """In LaTeX each table stands alone, so each says this."""
    scoring = sweep.spec.settings.scoring
    method = describe_method(scoring.convention, scoring.punctuation)
    return f"{sweep.describe_data()} Corpus F1 on test, {method}."


def _not_trained_on(sweep: Sweep) -> Iterator[str]:
    names: dict[tuple[int, int], list[str]] = {}
    for name, trials in sweep.plan.items():
        counts = [
            too_long(trial, sweep.train, trial.epochs)
            for trial in trials
            if trial.seed == trials[0].seed and trial.configuration.train
        ]
        if over := sum(over for over, _ in counts):
            names.setdefault((over, sum(total for _, total in counts)), []).append(name)
    for (over, total), own in names.items():
        yield f"Too long to train on, even in the last epoch: {over:,} of {total:,} items ({', '.join(own)})."


def _selection(sweep: Sweep) -> Iterator[str]:
    settings = sweep.spec.settings
    trained = [trials[0] for trials in sweep.plan.values() if trials[0].configuration.train]
    parsers = [trial for trial in trained if {"language", "vision"} & set(trial.configuration.model.abilities)]
    if settings.seeds > 1 and parsers:
        within = "" if settings.selection.window is None else f", at most {settings.selection.window} apart"
        lasts = {trial.epochs for trial in parsers}
        among = f"epochs 1 to {min(lasts)}" if len(lasts) == 1 else "each row's epochs"
        items = "a dev split cut from train" if sweep.source.parts else "the dev captions"
        yield f"Checkpoints selected by agreement on {items}, among {among}{within}."
        if names := [
            own.configuration.name for own in parsers if getattr(own.configuration.train, "first_length", None)
        ]:
            yield f"Epochs whose curriculum is under the median dev length are passed over: {', '.join(names)}."
    if others := [trial.configuration.name for trial in trained if trial not in parsers]:
        yield f"With no trees to agree on, the last epoch is used: {', '.join(others)}."


def sweep_notes(sweep: Sweep, outcomes: Sequence[Outcome], methods: Sequence[str]) -> list[str]:
    spec = sweep.spec
    notes = [f"{outcome.configuration.name}: {flag}." for outcome in outcomes for flag in outcome.flags]
    notes += [sweep.describe_data(), *sweep.source.notes]
    if spec.preset:
        notes.append(f"Smaller preset for generated data: {', '.join(spec.preset)}.")
    if spec.changes:
        notes.append(f"Changed from the grid: {', '.join(spec.changes)}.")
    if sweep.vectors:
        notes.append(f"fastText vectors: {sweep.vectors.description}.")
    if sweep.inputs.text_size:
        notes.append(f"Text features: {spec.settings.text_model}, frozen.")
    for named in filter(None, dict.fromkeys(own.staging.named_categories for own in spec.configurations)):
        names = ", ".join(own.name for own in spec.configurations if own.staging.named_categories == named)
        notes.append(f"Trained and selected on {' and '.join(named)} alone, with other categories unseen: {names}.")
    notes += [*_not_trained_on(sweep), *methods, *_selection(sweep)]
    if paper := comparable_paper(spec):
        notes.append(f"The paper's figures, not measured here: {paper.source}.")
    return notes
