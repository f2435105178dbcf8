"""glassnet lesson"""

from argparse import Namespace
from importlib import import_module

from glassnet.cli.arguments import layer_sizes
from glassnet.cli.console import answer, tell
from glassnet.errors import GlassnetError
from glassnet.lessons.page import Page


def run(given: Namespace) -> None:
    settings = dict(vars(given))
    name, out, as_json = (settings.pop(key) for key in ("name", "out", "as_json"))
    if name == "product":
        sizes = layer_sizes(given.layers)
        is_whole_network = len(sizes) > 2 and (sizes[0], sizes[-1]) == (2, 1)
        settings["layers"] = sizes if is_whole_network else (2, *sizes, 1)
        if not 0 < given.reach < 1e6:
            raise GlassnetError(f"--range must lie between 0 and a million, but is {given.reach:g}.")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    page = Page(wants_plots=out is not None)
    import_module(f"glassnet.lessons.{name}").run(page, **settings)
    paths = page.save_plots(out, name.replace("_", "-")) if out else []
    answer("\n\n".join(page.blocks), page.results, as_json)
    tell(f"\nSaved {', '.join(map(str, paths))}." if paths else "\nAdd --out FOLDER to draw the plots.")
