from typer import Typer

from skyloupe.cli.train_comparison import comparison
from skyloupe.cli.training import segmenter, tracker

app = Typer(help="Train a model on your own data.", no_args_is_help=True)
app.command()(segmenter)
app.command()(comparison)
app.command()(tracker)
