"""`recbole-poi tune`: search one model's settings."""

from recbole_poi.cli.flags import parse_flags, print_help
from recbole_poi.cli.train import print_result
from recbole_poi.config.run_settings import TuneOptions
from recbole_poi.config.schema import Schema
from recbole_poi.terminal import print_table

_USAGE = """usage: recbole-poi tune --model=NAME --dataset=NAME [--trials=20] [--key=value ...]

Search a model's settings on validation rows with Ray Tune, then train and test the best. Writes
trials.csv, best.yaml, report.html and the winner's run folder, best/. Any setting of `train` can
be given too, and is held fixed. A space file has lines such as

  learning_rate: {loguniform: [1e-4, 1e-2]}

with choice or grid for a list of values, and uniform, loguniform or integer for two ends."""
_TRIALS_SHOWN = 10


def main(arguments: list[str]) -> int:
    """Run the command."""
    flags = parse_flags(arguments)
    if flags.pop("help", None):
        print_help(_USAGE, Schema(TuneOptions))
        return 0
    from recbole_poi.experiment.tuning.space import describe
    from recbole_poi.experiment.tuning.sweep import tune

    sweep = tune(**flags)
    scored = [trial for trial in sweep.trials if trial.score is not None]
    scored.sort(key=lambda trial: abs((trial.score or 0) - (sweep.best.score or 0)))
    rows = [[t.number, t.status, f"{t.score:.4f}", describe(t.point)] for t in scored]
    print(f"The best of {len(sweep.trials)} trials")
    print_table(["trial", "status", f"valid {sweep.metric}", "settings"], rows[:_TRIALS_SHOWN])
    if failed := [trial for trial in sweep.trials if trial.error]:
        print(f"{len(failed)} failed. The first error: {failed[0].error}")
    if sweep.edges:
        print(f"The winner is at the edge of the space in: {', '.join(sweep.edges)}.")
    print_result(sweep.result)
    print(f"Settings: {sweep.output / 'best.yaml'}  Plots: {sweep.output / 'report.html'}")
    return 0
