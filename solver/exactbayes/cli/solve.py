"""`exactbayes solve`."""

import os
import shutil
from argparse import Namespace
from pathlib import Path

from exactbayes import files, render
from exactbayes.cli.streams import assignments, output, read_problem


def run(options: Namespace) -> int:
    problem = read_problem(options.file, assignments("--set", options.set), options.ask)
    inputs = [Path(options.file), *problem.statement.attachments.paths]
    with output(options.output, inputs) as stream:
        answers = problem.solve(
            assignments("--observe", options.observe) or None,
            numeric=options.numeric,
            exact=options.exact,
            digits=options.digits,
            max_memory=options.max_memory,
        )
        on_terminal = stream.isatty()
        text = render.render(
            answers.report,
            _format(options),
            steps=options.steps,
            whole=options.full,
            colour=on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
            width=shutil.get_terminal_size().columns if on_terminal else render.Options.width,
        )
        if options.plot:
            with files.replacing(Path(options.plot), inputs) as picture:
                picture.write(render.plot_bytes(answers.report, files.suffix_of(options.plot)))
        stream.write(text)
    return 0


def _format(options: Namespace) -> str:
    by_suffix = (
        name for name, each in render.FORMATS.items() if files.suffix_of(options.output or "") in each.suffixes
    )
    return options.format or next(by_suffix, "text")
