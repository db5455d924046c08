"""The results in words: the verdict, what to beware of, and a methods paragraph."""

from collections.abc import Iterable, Iterator

import hare_core
from analysis.export.folder import Json
from analysis.report.tables import decimals, number
from analysis.statistics.estimates import EQUAL, LEVEL, NO_TRIALS, ONE_TRIAL
from analysis.statistics.results import Results
from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from surveys.study.design import PAPER_ARMS
from surveys.study.questions import PAPER_RATINGS

_FEW = 5
_ERRATA = ("gen_dynamic", "lr", "lr_decreasing", "coverage_opt")


def verdict(results: Results) -> str:
    """One sentence on what the data do and do not show about the primary measure."""
    measure, baseline = results.primary.label.lower(), results.baseline
    rows = results.differences[results.differences["role"] == "primary"]
    tested = rows.dropna(subset="p")
    opening = f"In these {results.mark.lower()}," if results.mark else "In this study,"
    opening = opening.replace("data, partly simulated,", "data (partly simulated),")
    if tested.empty:
        return f"{opening} there are too few trials to compare any model with {baseline} on {measure}."

    def signed(value: float) -> str:
        return number(value, decimals(results.primary.name), "+")

    found, unclear = tested[tested["p"] < 1 - LEVEL], tested[tested["p"] >= 1 - LEVEL]
    directions = [
        f"{word} under "
        + _listed(
            f"{arm} ({signed(gap)}, from {signed(low)} to {signed(high)})"
            for arm, gap, low, high in side[["model", "difference", "low", "high"]].to_numpy()
        )
        for word, side in (("higher", found[found["difference"] > 0]), ("lower", found[found["difference"] < 0]))
        if len(side)
    ]
    clauses = [f"compared with {baseline}, {measure} was {', and '.join(directions)}"] if directions else []
    if len(unclear):
        who = "no other model" if directions else "no model"
        clauses.append(
            f"{who} was shown to differ{'' if directions else f' from {baseline} in {measure}'}, which does not "
            f"make them equal: for these, differences from {signed(unclear['low'].min())} to "
            f"{signed(unclear['high'].max())} remain plausible"
        )
    if untested := len(rows) - len(tested):
        clauses.append(f"{_count(untested, 'model')} had too few trials to compare")
    correction = f", corrected for {len(tested)} comparisons" if len(tested) > 1 else ""
    return f"{opening} {'; '.join(clauses)} ({LEVEL:.0%} intervals{correction})."


def notes(results: Results) -> list[str]:
    """What a reader must know before trusting the numbers."""
    return [*_origin(results), *_thin_data(results), *_changes(results)]


def methods(results: Results) -> str:
    """A methods paragraph with this study's numbers and its departures from the paper."""
    export, design, assigned = results.export, results.export.design, results.assigned
    withdrew = int(export.withdrawals["count"].sum())
    who = (
        "simulated reader"
        if results.mark.startswith("SIMULATED") and not withdrew  # only people withdraw
        else "pilot participant"
        if results.mark
        else "volunteer"
    )
    lengths = assigned.drop_duplicates("article")["n_sentences"]
    measured = results.trials.dropna(subset=results.primary.name)
    asked = [f"{m.label.lower()}, “{m.question}”" for m in results.measures if m.question]
    balanced = (
        "at random, balanced over people, articles and arms"
        if design["assignment"] == "balanced"
        else "by a simple random draw"
    )
    sentences = [
        *_origin(results),
        "We followed the human evaluation of Bohn and Ling, “Hone as You Read: A Practical Type of Interactive "
        "Summarization”, in a chat.",
        f"Of {_count(len(export.participants) + withdrew, who)} who consented, {withdrew:,} withdrew and "
        f"{assigned['participant'].nunique():,} took part in {_count(len(assigned), 'trial')} on "
        f"{_count(len(lengths), 'article')}"
        + (f" of {lengths.mean():.1f} sentences on average." if len(lengths) else "."),
        f"Each trial paired an article new to the reader with one of {_count(len(results.newest), 'arm')}, assigned "
        f"{balanced}: {_listed(_arms(results))}.",
        "Readers were not told the arm. They accepted or rejected one sentence at a time, and could stop at any point.",
        *([f"They then rated {_listed(asked, '; ')}."] if asked else []),
        "Finally they accepted or rejected every sentence that they had not read.",
        "Coverage is the share of all accepted sentences that were accepted while reading, and coverage gain is "
        "coverage minus the share of the article read.",
        _exclusions(results),
        f"The primary measure, {results.primary.label.lower()}, was available for {_count(len(measured), 'trial')} "
        f"from {_count(measured['participant'].nunique(), 'reader')}; the other measures are exploratory, and "
        "missing values were left out.",
        f"Means and {LEVEL:.0%} intervals come from a linear mixed model with a mean and a residual variance for "
        "each arm and crossed random intercepts for participant and article, fitted by REML with a weak penalty "
        "that keeps the residual variances above zero, with Satterthwaite degrees of freedom and limits kept "
        "within each scale.",
        *_fallbacks(results),
        f"Each arm was compared with {results.baseline} at a two-sided level of {1 - LEVEL:.2f}, with Bonferroni's "
        "correction within each measure.",
        *_changes(results),
        "The study departs from the paper (13 volunteers, 70 trials, 10 articles) in that "
        f"{_listed(_departures(results), '; ')}.",
    ]
    return " ".join(sentences)


def r_code(results: Results) -> str:
    """The model in R. lme4 has one residual variance, so it matches `method="pooled"`."""
    measure, trials = results.primary.column, results.export.trials
    lines = [
        "library(lmerTest)",
        'trials <- subset(read.csv("trials.csv", na.strings = ""), is.na(excluded))',
    ]
    if results.primary.name != measure:
        newest = trials[f"{measure}_variant"][results.assigned[results.primary.name].dropna().index].max()
        lines.append(f"trials <- subset(trials, {measure}_variant == {newest:.0f})")
    if len(results.arms) > len(results.newest):
        lines.append("trials$model <- paste(trials$model, trials$model_variant)")
    lines += [
        f"fit <- lmer({measure} ~ 0 + model + (1 | participant) + (1 | article), data = trials)",
        f"contest(fit, diag(length(fixef(fit))), joint = FALSE, level = {LEVEL})",
    ]
    return "\n".join(lines)


def _origin(results: Results) -> Iterator[str]:
    people = results.export.participants
    if results.mark.startswith("SIMULATED"):
        yield "These data are SIMULATED: no person took part, and they say nothing about how people read."
    elif "SIMULATED" in results.mark:
        yield f"These are PILOT data, and {people['simulated'].sum():,} of {len(people):,} participants are SIMULATED."
    elif results.mark:
        yield "These are PILOT data, from trying the study out, not its real trials."


def _thin_data(results: Results) -> Iterator[str]:
    trials = results.trials
    if results.assigned.empty:
        if results.export.study["pilot"]:
            yield "There are no pilot trials yet. `hare rehearse --volunteers 13` makes simulated ones."
        else:
            yield "There are no real trials yet. For practice chats and rehearsals, add --pilot."
        return
    if trials.empty:
        yield "Every trial is excluded. See the rules under [analysis] in study.toml."
        return
    for factor in ("participant", "article"):
        if (count := trials[factor].nunique()) == 1:
            yield f"There is one {factor} only, so the intervals say nothing about other {factor}s."
        elif count < _FEW:
            yield f"With only {count} {factor}s, their variance is hardly known and the intervals are rough."
    meanings = {
        NO_TRIALS: "No trials, so no estimate",
        ONE_TRIAL: "One trial, so no interval",
        EQUAL: "All values equal, so an exact bound in place of the model's interval",
    }
    for method, meaning in meanings.items():
        rows = results.summary[results.summary["method"] == method]
        by_measures: dict[str, list[str]] = {}
        for arm, measures in rows.groupby("model", sort=False)["measure"]:
            which = "every measure" if len(measures) == len(results.measures) else ", ".join(measures)
            by_measures.setdefault(which, []).append(str(arm))
        if by_measures:
            yield f"{meaning}: {'; '.join(f'{_listed(arms)} ({which})' for which, arms in by_measures.items())}."


def _changes(results: Results) -> Iterator[str]:
    assigned = results.export.trials.loc[results.assigned.index]
    variants = assigned.groupby("model")["model_variant"].nunique()
    changed = list(variants.index[variants > 1])
    for column in assigned.columns:
        name = column.removesuffix("_variant")
        if (
            name not in (column, "model")
            and name in assigned
            and assigned[column][assigned[name].notna()].nunique() > 1
        ):
            changed.append(name)
    if changed:
        treatment = "pooled" if results.pool else "analysed apart"
        yield f"The definition of {_listed(changed)} changed during the study, and the versions are {treatment}."
    texts = assigned.groupby("article")["article_version"].nunique()
    if edited := int((texts > 1).sum()):
        yield f"{_count(edited, 'article')} changed during the study; the versions of each count as one article."


def _arms(results: Results) -> Iterator[str]:
    ran = results.assigned.drop_duplicates("model", keep="last").set_index("model")["study_version"]
    for label in results.arms:
        design = results.export.study["versions"].get(ran.get(label), results.export.design)
        arm = next(arm for arm in design["arms"] if arm["name"] == label.partition(" ")[0])
        details = [arm["model"]] * (arm["model"] != arm["name"])
        details += [f"{key} = {value}" for key, value in arm["parameters"].items()]
        yield f"{label} ({', '.join(details)})" if details else label


def _exclusions(results: Results) -> str:
    rules = results.export.design["analysis"]
    declared = {
        "the reader failed the comprehension question": rules["exclude_failed_comprehension"],
        "the reader failed an attention check": rules["exclude_failed_attention"],
        f"the median time on a sentence was under {rules['min_median_seconds']} s": rules["min_median_seconds"],
    }
    excluded = len(results.assigned) - len(results.trials)
    if active := [rule for rule, on in declared.items() if on]:
        return f"We excluded {_count(excluded, 'trial')} under the rule that none counts if {' or '.join(active)}."
    return f"We excluded {_count(excluded, 'trial')}." if excluded else "No trial was excluded."


def _fallbacks(results: Results) -> Iterator[str]:
    used = set(results.summary["method"])
    if any(method == "t" or "only" in method for method in used):
        yield "An intercept that the data could not identify was dropped; with neither, the interval is a t interval."
    if scaled := [measure.label.lower() for measure, means in results.means.items() if means.fit and means.fit.scaled]:
        yield f"For {_listed(scaled)}, the intercepts were scaled to each arm's spread, which fitted clearly better."
    if EQUAL in used:
        yield "An arm whose values were all equal was given a Clopper–Pearson bound."


def _departures(results: Results) -> Iterator[str]:
    def ever(key: str) -> list[object]:
        return list(dict.fromkeys(design[key] for design in results.designs))

    arms = [arm for design in results.designs for arm in design["arms"]]
    ratings = [rating for design in results.designs for rating in design["ratings"] if not rating["expect"]]
    models = {arm["model"] for arm in arms}
    differing = {
        "its arms include {}": [arm["name"] for arm in arms if arm["model"] not in PAPER_ARMS],
        "it leaves out {}": [
            name for name in (*PAPER_ARMS, *PAPER_RATINGS) if name not in models | {r["name"] for r in ratings}
        ],
        "it changes the parameters of {}": [arm["name"] for arm in arms if _retuned(arm)],
        "it follows the authors' program, where that differs from their text, for {}": [
            m for m in _ERRATA if m in models
        ],
        "its encoder is {}, for which the thresholds were not tuned": [
            e for e in ever("encoder") if e != DEFAULT_ENCODER
        ],
        "its articles' language is {}": [language for language in ever("language") if language != DEFAULT_LANGUAGE],
        "it also asks about {}": [
            *(rating["name"] for rating in ratings if rating["name"] not in PAPER_RATINGS),
            *(choice["name"] for design in results.designs for choice in design["choices"]),
        ],
        "it changes the scale of {}": [r["name"] for r in ratings if r["name"] in PAPER_RATINGS and r["points"] != 5],
    }
    for departure, names in differing.items():
        if names:
            yield departure.format(_listed(dict.fromkeys(map(str, names))))
    added = {
        "assignment is balanced": "balanced" in ever("assignment"),
        "an unscored practice article comes first": any(ever("practice_article")),
        "unread sentences are shown with their context": any(ever("show_context")),
        "a question checks that the instructions were understood": any(
            design["comprehension"] for design in results.designs
        ),
        "the ratings include an attention check": any(
            rating["expect"] for design in results.designs for rating in design["ratings"]
        ),
        "it reports coverage gain, and intervals that allow for recurring people and articles": True,
    }
    yield from (departure for departure, applies in added.items() if applies)


def _retuned(arm: Json) -> bool:
    if arm["model"] not in PAPER_ARMS:
        return False
    defaults = hare_core.parameters(arm["model"], {})
    return bool(defaults | arm["parameters"] != defaults)


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _listed(items: Iterable[str], separator: str = ", ") -> str:
    *most, last = items
    return f"{separator.join(most)}{';' if separator == '; ' else ''} and {last}" if most else last
