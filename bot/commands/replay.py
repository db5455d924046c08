"""`hare replay`: models on people's labels."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from analysis.evaluation import figures
from analysis.evaluation import replay as replaying
from analysis.evaluation.candidates import Candidate, candidate, merged, parse
from analysis.export.folder import Export
from analysis.figures import style
from analysis.report.tables import Table
from bot.commands.evaluate import _design_if_any, _number, _track, _warn_of_faults
from bot.commands.options import From, Models, Out, Pilot
from bot.commands.selection import selected_export
from bot.settings import load_settings
from bot.terminal import complain, say, table
from hare_core import MODELS
from hare_core.errors import InputError


def replay(
    source: From = None,
    pilot: Pilot = False,
    model: Models = None,
    out: Out = Path("replay"),
) -> None:
    """Run any model against the labels that people gave in this study."""

    with selected_export(source, pilot) as export:
        chosen = _replayable(export, model or [])
        _warn_of_faults(chosen)
        trials = replaying.labelled_trials(export)
        if not trials:
            hint = "Run `hare rehearse`" if export.study.pilot else "For pilots and rehearsals, add --pilot"
            raise InputError(f"There is no complete trial to replay yet. {hint}.")
        out.mkdir(parents=True, exist_ok=True)
        running = _track(replaying.replay(export, trials, chosen), len(trials), "Replaying")
        replayed = pd.DataFrame([row for rows in running for row in rows])
    summary = replaying.summarize(replayed)

    if export.mark:
        say(export.mark, "bold red")
    for measure, rows in summary.groupby("measure", sort=False):
        digits = 1 if measure == "percent_read" else 2
        lower, upper = (rows[rows["bound"] == bound].to_dict("records") for bound in replaying.BOUNDS)
        table(
            str(measure),
            ["model", "n", "lower", "90% interval", "upper", "90% interval"],
            [
                [low["model"], low["n"], *_estimate(low, digits), *_estimate(high, digits)]
                for low, high in zip(lower, upper, strict=True)
            ],
        )
    Table("replay", "Replayed models: each bound, with its 90% interval.", summary, export.mark).save(out)
    replaying.save_trials(replayed, export.mark, out / "replayed_trials.csv")
    style.save(figures.replayed(summary, export.mark), out, "replay")
    open_ended = sum(trial.most > trial.n_read for trial in trials)
    say(
        f"In {open_ended:,} of the {len(trials):,} complete trials the model ran out of sentences and the "
        "person might have read more, hence the two bounds. Replay assumes that labels and stopping would "
        "have been the same in another context."
    )
    say(f"Wrote {out / 'replay.csv'} and the figure beside it.")


def _replayable(export: Export, typed: Sequence[str]) -> list[Candidate]:
    """The export's arms, the other built-in models, and those asked for."""

    study = load_settings().study
    # An export may come from anyone, so it cannot name code to run: only the study at hand can.
    has_plugins = any(":" in arm.model for arm in export.design.arms)
    design = _design_if_any(study) if has_plugins else None
    known = {*MODELS, *(arm.model for arm in (design.arms if design else []))}
    arms, versions = [], export.study.versions.values()
    for arm in export.design.arms:
        if arm.model in known:
            arms.append(candidate(arm.model, arm.parameters, study, arm.name))
            if any(old.name == arm.name and old != arm for v in versions for old in v.arms):
                say(f"{arm.name} was edited in mid-study, and is replayed as it is now: {arm.parameters}.")
        elif not any(arm.model.rpartition(":")[2] in text for text in typed):
            complain(
                f"The arm {arm.name} is left out, as an export holds no code. "
                f"Set HARE_STUDY to its study, or add --model {arm.model}."
            )
    others = [candidate(name, {}) for name in MODELS if all(arm.model != name for arm in arms)]
    return merged(arms, [*others, *(parse(text, study) for text in typed)])


def _estimate(row: Mapping[Hashable, float], digits: int) -> tuple[str, str]:
    mean, low, high = (_number(row[column], digits) for column in ("mean", "low", "high"))
    return mean, f"{low} to {high}" if low else ""
