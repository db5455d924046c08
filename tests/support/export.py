"""Filling an export with scripted answers, and reading it back as the taps that must have made it."""

from collections import defaultdict
from itertools import cycle

from surveys.study.spreadsheet import unescape
from tests.support.people import read_rows

LABELS = {"1": "Accept", "0": "Reject"}


async def read_article(person, reading=("Accept", "Reject"), labelling=("Accept", "Reject"), seconds=(3, 3), stop=6):
    """Answer `stop` sentences with these buttons in turn, and then label with those."""
    await person.go_to("reading")
    for button, _ in zip(cycle(reading), range(stop), strict=False):
        await person.tap(button, after=seconds[0])
    await person.tap("Stop")
    await person.go_to("labelling", "between", "finished", "title")
    buttons = cycle(labelling)
    while person.stage == "labelling":
        await person.tap(next(buttons), after=seconds[1])


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def rows(folder, name):
    return read_rows(folder / f"{name}.csv")


def answers_by_code(folder):
    """Each participant's answers, in the form of `Volunteer.answers`."""
    read, unread = defaultdict(list), defaultdict(list)
    for row in rows(folder, "sentences"):
        if row["accepted"]:
            kind, into = ("read", read) if row["state"] == "read" else ("unread", unread)
            into[row["participant"], row["trial"]].append((kind, unescape(row["text"]), LABELS[row["accepted"]]))
    people = defaultdict(list)
    for trial in sorted(rows(folder, "trials"), key=lambda trial: int(trial["order"])):
        key = trial["participant"], trial["trial"]
        stop = [("read", "", "Stop")] if trial["ended_by"] == "stop" else []
        ratings = [("rating", "", trial[name]) for name in ("coherence", "ease") if trial[name]]
        people[trial["participant"]] += read[key] + stop + ratings + unread[key]
    return people


def exported_answers(folder):
    return sorted(filter(None, answers_by_code(folder).values()))


def tapped_answers(volunteers):
    return sorted(filter(None, (volunteer.answers() for volunteer in volunteers)))
