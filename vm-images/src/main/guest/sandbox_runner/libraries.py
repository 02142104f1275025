"""Makes libraries show their figures and tables in a result, since there is no screen."""

from __future__ import annotations

from .display import Display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def adapters(display: Display) -> dict[str, Callable[[Any], None]]:
    """What to do with each module once it has been imported."""

    def show_value(value: object, *_: object, **__: object) -> None:
        display.show(value)

    def adapt_pyplot(pyplot: Any) -> None:
        import functools

        save_current = pyplot.savefig

        def show(*_: object, **__: object) -> None:
            display.show_figures()

        @functools.wraps(save_current)
        def savefig(*arguments: object, **options: object) -> object:
            """A shown figure is closed, and pyplot would save a new, blank one."""
            is_open = pyplot.get_fignums() or not display.last_figure
            return (save_current if is_open else display.last_figure.savefig)(*arguments, **options)

        pyplot.show, pyplot.savefig = show, savefig

    def adapt_pillow(module: Any) -> None:
        save = module.Image.save

        def save_and_show(image: Any, fp: Any, *arguments: object, **options: object) -> None:
            save(image, fp, *arguments, **options)
            if isinstance(fp, str):
                display.show(image)

        module.Image.show = show_value
        if display.keeps_bundles:  # Programs for E2B expect a saved picture among the results.
            module.Image.save = save_and_show

    def adapt_bokeh(showing: Any) -> None:
        def show(*_: object, **__: object) -> None:
            display.publish({"application/vnd.bokehjs_exec.v0+json": ""})

        showing.show = show

    return {
        "matplotlib.pyplot": adapt_pyplot,
        "pandas": _adapt_pandas,
        "PIL.Image": adapt_pillow,
        "plotly.io": lambda module: setattr(module, "show", show_value),
        "bokeh.io.showing": adapt_bokeh,
    }


def _adapt_pandas(pandas: Any) -> None:
    """With no terminal, pandas would hide all but a few columns."""
    pandas.set_option("display.max_columns", 50)
    pandas.set_option("display.max_colwidth", 200)
    pandas.set_option("display.width", 250)
