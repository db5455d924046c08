"""What the conversation may consult. `Environment` is the same for everyone, and `Context` is about one person."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

from surveys.conversation.descriptions import PASSAGES
from surveys.conversation.screens import paragraphs
from surveys.conversation.states import ChannelKind, Cohort, Person
from surveys.conversation.text_direction import with_numbers_left_to_right
from surveys.study.sources import Source
from surveys.study.version import Study
from surveys.study.wording import Wording, fill


class Clock(Protocol):
    def now(self) -> float: ...

    def elapsed(self, start: float, end: float) -> float | None:
        """The seconds between two times; None if the clock cannot be trusted as far back as `start`."""


class RecordOfId(NamedTuple):
    """One of the records that were begun under a recruiting id. `Terms` explains the fields."""

    pseudonym: str
    recruit_group: str
    session: str | None


class StoredData(Protocol):
    """Read-only questions to the database, answered within the current transaction."""

    def study(self, version: str) -> Study: ...

    def places_taken(self, source: Source, idle_before: float) -> int: ...

    def records_of_id(self, cohort: Cohort, source: Source, recruit_id: str) -> list[RecordOfId]: ...

    def has_other_records(self, person: Person) -> bool: ...

    def erasures(self) -> int:
        """How many erasures there have been in this database."""

    def consent_text(self, person: Person) -> str: ...

    def label_given(self, person: Person, token: str) -> str | None:
        """The label of the button with which the person answered an earlier question; None if they did not."""


class Environment(NamedTuple):
    """All that is impure, passed in by the runtime so that the conversation need not import it."""

    newest: Study  # the version that is being served
    stored: StoredData
    clock: Clock
    debounce_seconds: float
    signing_key: bytes
    new_token: Callable[[], str]
    new_participant_code: Callable[[], str]
    contexts: dict[object, "Context"]  # those that were worked out in this transaction; empty at its start


class Context(NamedTuple):
    """The study as it applies to one person. It can be edited while they take part, so three versions matter."""

    study: Study  # the version that the open question belongs to
    newest: Study
    agreed: Study  # the version that they consented under
    channel_kind: ChannelKind
    words: Wording
    source: Source | None = None  # as it was when they were promised its terms
    recruit_id: str | None = None
    quota: int | None = None  # the most articles asked of this person
    open_ended: bool = False  # whether they were promised that they could finish when they chose
    id_is_fixed: bool = False  # whether they have finished under a recruiting id, which may since have been erased

    @classmethod
    def for_guest(cls, study: Study, channel_kind: ChannelKind, source: Source | None = None) -> Self:
        words = _wording(study, channel_kind)
        return cls(study, study, study, channel_kind, words, source, quota=study.quota(source))

    @classmethod
    def for_person(cls, person: Person, environment: Environment) -> "Context":
        # One answer needs the same context three times: for the answer, the model's decision and the screen.
        key = person.code, person.terms, person.state.version, person.state.finished
        if key not in environment.contexts:
            environment.contexts[key] = cls._work_out(person, environment)
        return environment.contexts[key]

    @classmethod
    def _work_out(cls, person: Person, environment: Environment) -> Self:
        newest, stored, terms = environment.newest, environment.stored, person.terms
        promised = stored.study(terms.version)
        source = promised.design.source(terms.source)
        # An edit cannot ask more articles of a person than they were promised, but it can ask fewer.
        promised_quota = promised.quota(source)
        newest_quota = newest.quota(source and (newest.successor(source) or source))
        study = stored.study(person.state.version) if person.state.version else newest
        return cls(
            study=study,
            newest=newest,
            agreed=stored.study(person.version),
            channel_kind=person.channel_kind,
            words=_wording(study, person.channel_kind),
            source=source,
            recruit_id=terms.recruit_id,
            quota=min(filter(None, (promised_quota, newest_quota)), default=None),
            open_ended=promised_quota is None,
            id_is_fixed=person.state.finished and bool(terms.recruit_group),
        )

    @property
    def own_sources(self) -> list[Source]:
        """The person's source as it was promised, and as it is now. A link or an id that suits either is accepted."""
        return list(filter(None, (self.source, self.source and self.newest.successor(self.source))))

    @property
    def takes_id(self) -> bool:
        """Whether the person's source keeps recruiting ids, and their consent allows that."""
        return self.agreed.keeps_ids and any(source.needs_id for source in self.own_sources)

    @property
    def lacks_id(self) -> bool:
        return self.takes_id and not self.recruit_id and not self.id_is_fixed

    def say(self, *texts: str, **blanks: object) -> str:
        """Pieces of the study's wording as paragraphs, with their blanks such as {contact} filled in."""
        text, design = paragraphs(*texts), self.study.design
        if "{" in text:
            passages = {name: make(design, self.words) for name, make in PASSAGES.items() if f"{{{name}}}" in text}
            text = fill(fill(text, passages), self._study_blanks() | blanks)
        return with_numbers_left_to_right(text, design.language)

    def _study_blanks(self) -> dict[str, object]:
        study, design, words = self.study, self.study.design, self.words
        return {
            "title": design.title,
            "contact": design.contact,
            "retention": design.retention,
            "minutes": max(1, round(study.minutes_per_article)),
            "articles": study.most_articles(self.source),
            "total_minutes": study.total_minutes(self.source),
            "to_label": words.all_sentences if design.labelling == "all" else words.unread_sentences,
        }


def _wording(study: Study, channel_kind: ChannelKind) -> Wording:
    return study.browser_wording if channel_kind is ChannelKind.BROWSER else study.design.wording
