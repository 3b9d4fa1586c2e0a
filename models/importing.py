"""Import a class from outside treesweep, and put the faults of its code in one line."""

import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from data_pipelines.errors import InputError, one_line, shorten, unknown
from models.config import ContractError

OUR_PACKAGES = ("data_pipelines", "models", "orchestrator")
_ROOT = Path(__file__).resolve().parents[1]
_STANDARD_LIBRARY, _INSTALLED = (f"{sysconfig.get_path(kind)}/" for kind in ("stdlib", "purelib"))
_PATH = re.compile(r"((?!\d)\w+(?:\.(?!\d)\w+)*):((?!\d)\w+)")


def _name_is_ours(package: str) -> str:
    return f"'{package}' is treesweep's own package, so give yours another name, such as my_{package}"


def describe(error: BaseException) -> str:
    """Describe an error by the last line of the user's code that led to it, in place of a traceback."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    ours = ("<", *(f"{_ROOT / package}/" for package in OUR_PACKAGES))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    users = [frame for frame in frames if not frame.filename.startswith((_STANDARD_LIBRARY, _INSTALLED))]
    # An installed model lies among the libraries, where it is the first that we call.
    callers = users[-1:] or [frame for frame in frames if frame.filename.startswith(_INSTALLED)][:1]
    place = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in callers)
    package = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
    remedy = f". {_name_is_ours(package)}" if package in OUR_PACKAGES else ""
    return f"{type(error).__name__}: {one_line(error)}{place}{remedy}"


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Raise an error in a user's code as a fault in the input. So too `sys.exit`, which would end us silently."""
    try:
        yield
    except ContractError as error:
        raise ContractError(f"{what}: {error}") from None
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what}: {describe(error)}") from None


def _make_findable(package: str) -> None:
    """Put the working directory last on the path, where it hides nothing, if the package is only there."""
    invalidate_caches()
    here = Path.cwd()
    if package in sys.modules or find_spec(package):
        return
    if (here / f"{package}.py").is_file() or (here / package).is_dir():
        sys.path.append(str(here))


def _import(name: str, what: str) -> ModuleType:
    package = name.partition(".")[0]
    # What it prints must not pass for results.
    with blaming(f"{what} cannot be imported"), redirect_stdout(sys.stderr):
        _make_findable(package)
        try:
            return import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            if package in OUR_PACKAGES:
                remedy = _name_is_ours(package)
            elif name.endswith(".py"):
                remedy = "Name the module without its .py"
            else:
                remedy = "Install its package, or run the command in the folder that holds it"
            raise InputError(f"{what}: there is no module {error.name!r}. {remedy}") from None


def import_class(path: str, role: str = "model") -> tuple[ModuleType, type]:
    """Import MODULE:CLASS. `path` may come from a store, so nothing is done but an import and a look at one name."""
    match = _PATH.fullmatch(path)
    if not match:
        raise InputError(f"the {role} {shorten(path)!r}: expected MODULE:CLASS, as in my_package.parser:MyConfig")
    if "__main__" in match[1].split("."):
        raise InputError(f"the {role} {path}: __main__ is a program. Move the class to a module that can be imported")
    module = _import(match[1], f"the {role} {path}")
    with blaming(f"the {role} {path} cannot be imported"):
        found = getattr(module, match[2], None)
    if found is None:
        classes = [name for name, kind in vars(module).items() if isinstance(kind, type) and is_outside_class(kind)]
        fault = unknown("class", match[2], classes) if classes else f"it has no class {match[2]!r}"
        raise InputError(f"the {role} {path}: {getattr(module, '__file__', None) or match[1]}: {fault}")
    if not isinstance(found, type):
        wanted = "a subclass of models.config.ModelConfig" if role == "model" else "a class"
        raise InputError(f"the {role} {path} is a {type(found).__name__}, not {wanted}")
    return module, found


def is_outside_class(kind: type) -> bool:
    """Whether a class is a user's subclass of one of ours."""
    is_ours, *inherited = (base.__module__.partition(".")[0] in OUR_PACKAGES for base in kind.__mro__)
    return not is_ours and any(inherited)
