import pytest

from analysis import Results, accounting, prose, read_export


def declared(**now):
    """Real trials, begun under the default plan and exported under `now`."""

    def edit(study):
        study.update(pilot=False, declared=dict(study["design"]["analysis"]))
        study["design"]["analysis"].update(now)

    return edit


def test_an_analysis_as_planned_says_so(sample_export, altered):
    results = Results(altered(sample_export, declared(baseline="control")), baseline="control", pool=True)
    assert "follows the plan that was in force at the first real trial" in prose.methods(results)
    assert "No trial was excluded" in prose.methods(results)


@pytest.mark.parametrize(
    ("now", "options", "departure"),
    [
        ({"primary_measure": "ease"}, {}, "the primary measure is ease, where the plan declared coverage"),
        ({"baseline": "lr"}, {}, "the baseline is “lr”, where the plan declared “control”"),
        ({}, {"baseline": "lr"}, "the baseline is “lr”, where the plan declared “control”"),
        ({"level": 0.8}, {}, "the intervals' level is 80%, where the plan declared 90%"),
        ({"min_median_seconds": 0.1}, {}, "was under 0.1 s was added after the first trial"),
        ({"exclude_failed_attention": True}, {}, "failed an attention check was added"),
        ({}, {"channel": "rehearsal"}, "only the rehearsal channel is analysed"),
    ],
)
def test_each_departure_from_the_plan_is_in_the_methods_and_at_the_top(now, options, departure, sample_export, altered):
    results = Results(altered(sample_export, declared(**now)), **options)
    assert departure in prose.methods(results).partition("departs from the plan that was in force")[2]
    assert departure in " ".join(prose.notes(results))


def test_exclusions_by_hand_are_kept_apart_from_the_rules(sample_export, altered):
    def exclude(trials):
        trials["excluded"] = "FALSE"
        trials.loc[:46, ["median_seconds", "excluded"]] = "0.5", "too fast"
        trials.loc[45:46, "excluded"] = "0"
        trials.loc[50:56, "excluded"] = "phone rang"
        trials.loc[57:59, "excluded"] = "too fast"
        return trials.drop(index=60)

    results = Results(altered(sample_export, declared(min_median_seconds=1), trials=exclude))
    methods, steps = prose.methods(results), accounting.flow(results).set_index("step")["trials"]
    assert "We excluded 45 trials under the rule" in methods
    assert "We excluded 10 trials by hand (“phone rang”: 7 and “too fast”: 3)" in methods
    assert "2 trials were put back by hand" in methods and "1 trial was deleted from trials.csv" in methods
    assert "55 of 129 trials are excluded, 45 by the study's rules and 10 by hand." in prose.notes(results)
    assert (steps["Excluded: too fast"], steps["Excluded by hand: too fast"], steps["Not excluded"]) == (45, 3, 74)


def test_the_methods_say_what_is_true_of_each_channel(two_channels):
    both, telegram = prose.methods(Results(two_channels)), prose.methods(Results(two_channels, channel="telegram"))
    chat = "7 participants read in a Telegram chat, and answered with buttons; their times are on the server's clock"
    assert chat in both and chat in telegram and "browser" not in telegram
    assert "5 participants read on a page in a browser, with swipes, buttons or keys" in both
    assert (
        "page's own clock of how long a sentence was visible, but in 6 trials some or all are on the server's" in both
    )


def test_the_methods_describe_the_budget_the_labelling_and_the_feedback(full, sample):
    designed, usual = prose.methods(full), prose.methods(sample)
    for phrase in (
        "budget of 50%",
        "the read ones again",
        "Under “swipe” they marked only",
        "Under “linger” they only moved",
    ):
        assert phrase in designed and phrase not in usual
    assert "(0 = none, 10 = lots)" in designed and "level of 0.05" in designed
    assert "assume no shift" in usual and "assume no shift" not in designed


def test_the_methods_say_which_times_were_imputed(sample_export, sample, altered):
    def lose_two_times(sentences):
        read = sentences.query("state == 'read'")
        longest = read[read["trial"] == read["trial"].mode()[0]]
        sentences.loc[longest.index[:2], "seconds"] = ""

    methods = prose.methods(Results(altered(sample_export, sentences=lose_two_times)))
    assert (
        "The time was lost for 2 of the" in methods and "in 1 trial; for reading seconds, each was imputed" in methods
    )
    assert "imputed" not in prose.methods(sample)


def test_the_methods_say_why_advantage_is_missing(sample_export, altered):
    def lose_some(trials):
        trials[["coverage", "advantage"]] = "0.5"
        trials.loc[:4, ["coverage", "advantage"]] = ""
        trials.loc[:1, "status"] = "labelling"

    methods = prose.methods(Results(altered(sample_export, trials=lose_some)))
    assert "no coverage or advantage for 2 trials left unfinished and 3 trials in which no sentence was acc" in methods


def test_partly_simulated_data_are_counted_among_those_analysed(sample_export, sample, altered):
    def one_person(cells):
        cells.loc[cells["participant"] == sample.people["participant"][0], ["simulated", "channel"]] = "0", "browser"

    export = altered(sample_export, trials=one_person, participants=one_person)
    assert "12 of 13 participants are SIMULATED, with 120 of the 130 trials" in prose.notes(Results(export))[0]
    people, readers = Results(export, channel="browser"), Results(export, channel="rehearsal")
    assert (people.mark, readers.mark) == ("PILOT DATA", "SIMULATED DATA")
    assert "simulated" not in (prose.verdict(people) + prose.methods(people)).lower()


def test_a_trial_put_back_by_hand_is_reported_and_a_check_failed_in_practice_is_not(edited_export, altered):
    trials = read_export(edited_export).trials
    in_practice, restored = sorted(set(trials["participant"]))[:2]

    def fail(cells):
        cells.loc[(cells["participant"] == in_practice) & (cells["order"] == "0"), "awake"] = "1"
        cells.loc[(cells["participant"] == restored) & (cells["order"] == "1"), "awake"] = "1"

    def count_failures(people):
        people.loc[people["participant"].isin([in_practice, restored]), "attention_failed"] = "1"

    rule = declared(exclude_failed_attention=True)
    results = Results(altered(edited_export, rule, trials=fail, participants=count_failures))
    assert set(results.exclusions.restored["participant"]) == {restored}
    assert "2 trials were put back by hand" in prose.methods(results)


def test_repeats_and_one_button_are_exclusions_by_rule_and_a_repeat_is_no_further_person(
    sample_export, sample, altered
):
    repeat, careless = sample.people["participant"][:2]

    def mark(people):
        people["repeat"], people["one_button"] = ((people["participant"] == p).astype(int) for p in (repeat, careless))

    def exclude(trials):
        trials["excluded"] = trials["participant"].map({repeat: "repeat", careless: "one button"})

    results = Results(altered(sample_export, declared(exclude_one_button=True), trials=exclude, participants=mark))
    methods, steps = prose.methods(results), accounting.flow(results).set_index("step")["trials"]
    assert "Of 12 simulated readers" in methods and "We excluded 10 trials as repeats" in methods
    assert "We excluded 10 trials under the rule that none counts if the reader pressed one button" in methods
    assert "by hand" not in methods and steps[["Excluded: repeat", "Excluded: one button"]].tolist() == [10, 10]
