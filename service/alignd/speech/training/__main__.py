"""The command `python -m alignd.speech.training`."""

import logging
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from alignd.speech.models.phone_network import PhoneNetwork
from alignd.speech.training.corpus import read_folders
from alignd.speech.training.recipe import first_round, next_round

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def train(
    folders: Annotated[
        list[Path], typer.Argument(exists=True, file_okay=False, help="Clips of English, each with a .txt beside it.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="Written after each round.")],
    steps: Annotated[
        list[int], typer.Option(min=1, default_factory=lambda: [1000, 1500, 3200], help="Give it once for each round.")
    ],
    teacher_hours: Annotated[float, typer.Option(min=0, help="How much speech PocketSphinx labels.")] = 1.0,
    start: Annotated[Path | None, typer.Option(help="A model to go on from, in place of the teacher's round.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Trains a phone model: first on PocketSphinx's labels, and in each later round on its own."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    try:
        output.mkdir(parents=True, exist_ok=True)
        network = PhoneNetwork.load(start) if start else None
        if not (utterances := list(read_folders(folders))):
            raise ValueError("the folders hold no usable clip with a transcript")
        for count in steps:
            if network is None:
                network = first_round(utterances, count, teacher_hours, random)
            else:
                next_round(network, utterances, count, random)
            network.save(output)
    except ModuleNotFoundError as error:
        raise SystemExit(f"{error}: install alignd[train], or give --start") from None
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    app()
