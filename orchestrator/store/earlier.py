"""Open what earlier releases stored. Each function turns an earlier form into today's, and leaves today's alone.

The stores in `tests/stores/` hold these forms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from data_pipelines.features.text_encoder import features_path
from data_pipelines.sources.shards import Shards
from data_pipelines.storage.arrays import read_stored_matrix
from data_pipelines.storage.files import digest, names_in
from models.registry import as_first_hashed, config_class, is_outside
from orchestrator.spec.conventions import LABELS
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration, Spec, Staging
from orchestrator.spec.teachers import ConsensusTeacher
from orchestrator.store.layout import Store
from orchestrator.store.sweep_record import SweepRecord, record_if_any

_Json = Mapping[str, Any]
_OF_THE_GRAMMAR = (
    "latent_size",
    "symbol_size",
    "decoder",
    "nonterminals",
    "preterminals",
    "max_words",
    "word_size",
    "lstm_size",
)


class SharedConsensus(ConsensusTeacher):
    """The `consensus(...)` of 0.1.0, in which every seed of its rows voted. It only finds the stored trials."""

    def identity(self) -> None:
        return None

    def seeds(self, pupil: int, every: Sequence[int]) -> Sequence[int]:
        return every


def with_shared_consensus(staging: Staging) -> Staging:
    teachers = tuple(
        SharedConsensus(rows=teacher.rows) if isinstance(teacher, ConsensusTeacher) else teacher
        for teacher in staging.teachers
    )
    return staging.model_copy(update={"teachers": teachers})


def _with_text_size(sizes: _Json, encoder: str | None, store: Store, fingerprint: str) -> _Json:
    """Add the width of a text encoder's features, which the first stores lack for a sweep on captions."""
    if not encoder or "text_size" in sizes:
        return sizes
    path = features_path(Shards(store.data(fingerprint)).corpus(), encoder, store.text_features)
    return {**sizes, "text_size": read_stored_matrix(path).shape[1]}


def _text(tokens: str, encoder: Sequence[str] | None, data: _Json) -> _Json:
    return {
        "tokeniser": "partit" if data.get("objects") else data.get("tokeniser", "nltk"),
        "tokens": tokens,
        "direction": "right",
        "wide_signs": False,
        "encoder": encoder and {"name": encoder[0], "identity": encoder[1]},
    }


def _tokens(stored: _Json) -> str:
    """Two baselines used to drop the punctuation by themselves."""
    drops_it = stored["family"] == "baseline" and stored["model"]["shape"] in ("edge", "right_branching_punctuation")
    return "words" if drops_it else str(stored.get("tokens", "all"))


def trial_description(stored: _Json, store: Store) -> _Json:
    """Bring a `trial.json` up to date."""
    if "text" in stored:
        return stored
    identity = stored.get("text_model")
    encoder = identity and (identity, identity)  # its sweep knows its name
    inputs = _with_text_size(stored["inputs"], identity, store, stored["data"])
    return {**stored, "text": _text(_tokens(stored), encoder, {}), "inputs": inputs}


def exported_parser(stored: _Json) -> _Json:
    """Bring the `parser.json` of an export, or of a model in MLflow, up to date."""
    if stored.get("format", 1) != 1:
        return stored
    return {**stored, "format": 2, "text": _text(_tokens(stored), stored.get("text_model"), stored["data"])}


def snapshot(stored: _Json, store: Store, fingerprint: str) -> _Json:
    """Bring an `inputs.json` up to date. A stored sweep keeps the rules that its figures were made by."""
    sizes = _with_text_size(stored["sizes"], stored["text_model"], store, fingerprint)
    settings = dict(stored["settings"])
    settings["selection"] = {"by": "agreement", **settings["selection"]}
    settings["scoring"] = {"labels": list(LABELS), **settings["scoring"]}
    rules = {"direction": "right", "wide_signs": False, "ties": "earlier", "shared_consensus": True}
    return {**rules, **stored, "settings": settings, "sizes": sizes}


def keeps_agreement(record: SweepRecord | None, fingerprint: str) -> bool:
    """Whether a sweep of this data was stored when agreement was every family's default, and has kept to it since."""
    if not record or not record.keeps_agreement or record.data.fingerprint != fingerprint:
        return False
    return bool(record.settings["selection"].get("by", "agreement") == "agreement")


def with_stored_selection(spec: Spec, store: Store, fingerprint: str) -> Spec:
    """Let the command of a stored sweep select as it did, unless it now names a rule."""
    settings = spec.settings
    if settings.selection.by or not keeps_agreement(record_if_any(store.sweep(settings.name)), fingerprint):
        return spec
    selection = settings.selection.model_copy(update={"by": "agreement"})
    return replace(spec, settings=settings.model_copy(update={"selection": selection}))


def with_stored_hashes(spec: Spec, store: Store) -> Spec:
    """Keep the hash under which the store has an outside model. That of 0.1.0 depended on the version of Python."""
    families = {row.family for row in spec.with_stages()}
    firsts = {family: as_first_hashed(family) for family in families}
    if all(family == first for family, first in firsts.items()):
        return spec
    folders = map(store.trial, names_in(store.trials))
    stored = {folder.description()["family"] for folder in folders if (folder.path / "trial.json").exists()}

    def as_stored(row: Configuration) -> Configuration:
        family = firsts[row.family] if firsts[row.family] in stored else row.family
        return replace(row, family=family, stages=tuple(map(as_stored, row.stages)))

    return replace(spec, configurations=tuple(map(as_stored, spec.configurations)))


def under_stored_id(store: Store, trial: Trial) -> Trial:
    """Return the trial under the id that the store has it by.

    The first stores left all but the grammar's settings out of the id of an ungrounded subclass of the PCFG.
    """
    model = trial.configuration.model
    is_subclass = is_outside(trial.configuration.family) and isinstance(model, config_class("pcfg"))
    if not is_subclass or dict(model)["grounded"] or store.model_settings(trial.id):
        return trial
    settings = model.model_dump(mode="json")
    stored_id = digest(trial.identity | {"model": {key: settings[key] for key in _OF_THE_GRAMMAR}})
    stored = store.model_settings(stored_id)
    is_same = stored and all(settings.get(key) == value for key, value in stored.items())
    return replace(trial, stored_id=stored_id) if is_same else trial
