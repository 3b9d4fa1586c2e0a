"""The store or sweep that a command is pointed at."""

from data_pipelines.errors import Damaged, InputError, unknown
from data_pipelines.storage.files import names_in
from data_pipelines.storage.remote import Location, has_password, locate
from orchestrator.spec.values import from_environment
from orchestrator.store.layout import Store
from orchestrator.store.sweep_record import SweepRecord, has_results, read_record


def location_of(given: str | Location) -> Location:
    try:
        return locate(given)
    except ValueError as error:
        raise InputError(f"{'the URI' if has_password(str(given)) else repr(given)}: {error}") from None


def named_store(given: str | None) -> Store:
    """Return the store that `given` or the default names, whether or not it exists."""
    return Store(location_of((given or from_environment("out") or "runs").removeprefix("out=")).resolve())


def _check_for_lost_marker(store: Store) -> None:
    if names_in(store.root) >= {"trials", "data"}:
        raise Damaged(store.marker, "there is no such file")


def open_store(given: str | None) -> tuple[Store, str | None]:
    """Open a store from its folder or from a sweep's, and return that sweep's name too, if any."""
    store = named_store(given)
    name = None
    if store.root.parent.name == "sweeps" and not store.exists():
        name = store.root.name
        store = Store(store.root.parent.parent)
    if not store.exists():
        _check_for_lost_marker(store)
        raise InputError(f"{store.root}: not a store. Run a sweep first, or name its out= folder")
    return store, name


def choose_sweeps(known: list[str], name: str | None) -> list[str]:
    if name and name not in known:
        raise InputError(unknown("sweep", name, known))
    return [name] if name else known


def sweeps_with_results(store: Store) -> list[str]:
    return sorted(name for name in names_in(store.sweeps) if has_results(store.sweep(name)))


def open_sweep(folder: Location) -> tuple[Store, SweepRecord]:
    """Open a finished sweep's store and record. Its folder may have been renamed, and its store moved."""
    store = Store(folder.resolve().parent.parent)
    # The format comes first: a newer store's record may not read as ours.
    in_a_store = store.exists()
    record = read_record(folder)
    if not in_a_store:
        _check_for_lost_marker(store)
        raise InputError(f"{folder}: its trials are in the store that it was made in; keep it at OUT/sweeps/NAME")
    return store, record
