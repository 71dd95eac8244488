from typer import Typer

from skyloupe.cli.score_masks import masks
from skyloupe.cli.score_tracks import tracks

app = Typer(help="Score predictions against a truth.", no_args_is_help=True)
app.command()(masks)
app.command()(tracks)
