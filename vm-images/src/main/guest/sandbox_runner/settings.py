"""Saves and restores process-wide module state, which no user variable holds."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple


class Setting(NamedTuple):
    """It is saved only if its module has been imported. Both functions receive that module."""

    module: str
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], object]


def capture() -> dict[str, Any]:
    values = {}
    for name, setting in SETTINGS.items():
        if setting.module in sys.modules:
            # A user's own module may have that name.
            with suppress(AttributeError):
                if value := setting.get(sys.modules[setting.module]):
                    values[name] = value
    return values


def apply(name: str, value: object) -> None:
    setting = SETTINGS[name]
    setting.set(importlib.import_module(setting.module), value)


def _get_logging(logging: Any) -> Any:
    loggers = []
    for name, logger in {**logging.root.manager.loggerDict, "": logging.root}.items():
        if isinstance(logger, logging.Logger):
            handlers = [one for one in logger.handlers if not isinstance(one, logging.NullHandler)]
            state = {"propagate": logger.propagate, "disabled": logger.disabled}
            state.update({"handlers": handlers} if handlers else {}, filters=logger.filters)
            # A package that is imported later would add its handlers a second time.
            package = sys.modules.get(name.partition(".")[0]) if handlers else None
            loggers.append((name, logger.level, state, package))
    return loggers, logging.root.manager.disable, logging.raiseExceptions


def _set_logging(logging: Any, saved: Any) -> None:
    loggers, disabled_level, logging.raiseExceptions = saved
    for name, level, state, _ in loggers:
        vars(logging.getLogger(name)).update(state)
        logging.getLogger(name).setLevel(level)
    logging.disable(disabled_level)


def _set_filters(module: Any, filters: list[object]) -> None:
    module.resetwarnings()
    module.filters.extend(filters)


def _get_pandas(pandas: Any) -> dict[str, object]:
    changed = {}
    for name, option in pandas._config.config._registered_options.items():
        value = pandas._config.config._global_config
        for part in name.split("."):
            value = value[part]
        if value != option.defval:
            changed[name] = value
    return changed


def _set_pandas(pandas: Any, options: dict[str, object]) -> None:
    for name, value in options.items():
        pandas.set_option(name, value)


def _get_numpy(numpy: Any) -> Any:
    return numpy.get_printoptions(), numpy.geterr()


def _set_numpy(numpy: Any, saved: Any) -> None:
    numpy.set_printoptions(**saved[0])
    numpy.seterr(**saved[1])


def _get_matplotlib(matplotlib: Any) -> dict[str, object]:
    now, at_import = matplotlib.rcParams, matplotlib.rcParamsOrig
    return {name: now[name] for name in now if name != "backend" and now[name] != at_import[name]}


def _get_extensions(ipython: Any) -> Any:
    shell = ipython.get_ipython()
    if not shell or not shell.extension_manager.loaded:
        return None
    reloader = getattr(shell.magics_manager.registry.get("AutoreloadMagics"), "_reloader", None)
    mode = {name: getattr(reloader, name) for name in ("enabled", "check_all") if reloader}
    return sorted(shell.extension_manager.loaded), mode


def _set_extensions(ipython: Any, saved: Any) -> None:
    shell, (names, mode) = ipython.get_ipython(), saved
    for name in names:
        shell.extension_manager.load_extension(name)
    if mode:
        vars(shell.magics_manager.registry["AutoreloadMagics"]._reloader).update(mode)


def _get_umask(os: Any) -> list[int]:
    mask: int = os.umask(0o022)
    os.umask(mask)
    return [mask]


# Saved states hold these names. The filters come last, because an import may add to them.
SETTINGS = {
    "logging settings": Setting("logging", _get_logging, _set_logging),
    "pandas options": Setting("pandas", _get_pandas, _set_pandas),
    "numpy options": Setting("numpy", _get_numpy, _set_numpy),
    "matplotlib settings": Setting(
        "matplotlib", _get_matplotlib, lambda module, saved: module.rcParams.update(saved)
    ),
    "scikit-learn settings": Setting(
        "sklearn", lambda module: module.get_config(), lambda m, saved: m.set_config(**saved)
    ),
    "decimal context": Setting(
        "decimal", lambda module: module.getcontext(), lambda m, saved: m.setcontext(saved)
    ),
    "locale settings": Setting(
        "locale", lambda m: m.setlocale(m.LC_ALL), lambda m, saved: m.setlocale(m.LC_ALL, saved)
    ),
    "socket timeout": Setting(
        "socket", lambda m: m.getdefaulttimeout(), lambda m, saved: m.setdefaulttimeout(saved)
    ),
    "recursion limit": Setting(
        "sys", lambda m: m.getrecursionlimit(), lambda m, saved: m.setrecursionlimit(saved)
    ),
    "file mode mask": Setting("os", _get_umask, lambda module, saved: module.umask(saved[0])),
    "IPython extensions": Setting("IPython", _get_extensions, _set_extensions),
    "warning filters": Setting("warnings", lambda module: list(module.filters), _set_filters),
}
