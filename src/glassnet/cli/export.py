"""glassnet export"""

from argparse import Namespace

from glassnet.cli.arguments import check_output
from glassnet.cli.console import answer
from glassnet.exporting import export_model
from glassnet.storage.model_file import read_model


def run(given: Namespace) -> None:
    check_output(given.out, given.model)
    result = export_model(read_model(given.model), given.out)
    lines = [f"Wrote {' and '.join(result['files'])}."]
    if "prefix" in result:
        lines.append(
            f"Call {result['prefix']}_predict. It needs up to {result['flash_bytes']:,} bytes of flash "
            f"and {result['ram_bytes']:,} bytes of RAM."
        )
    answer("\n".join(lines), result, given.as_json)
