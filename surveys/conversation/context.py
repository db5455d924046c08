"""What the conversation knows of the study on one person's behalf, and what it may look up."""

from typing import NamedTuple, Protocol, Self

from surveys.conversation.states import ChannelKind, Person
from surveys.study.sources import Source
from surveys.study.version import Study
from surveys.study.wording import Wording, fill


class Environment(Protocol):
    """All that a turn takes from the world. Nothing here changes anything."""

    @property
    def newest(self) -> Study: ...

    @property
    def debounce(self) -> float: ...

    def now(self) -> float: ...

    def elapsed(self, start: float, end: float) -> float | None:
        """None if the clock cannot be trusted that far back."""

    def new_token(self) -> str: ...

    def new_code(self) -> str: ...

    def sign(self, subject: str, text: str) -> str:
        """A signature that nobody else can make, and that lapses with the next erasure."""

    def study(self, version: str) -> Study: ...

    def places_taken(self, source: Source) -> int: ...

    def consent_text(self, person: Person) -> str: ...

    def label_given(self, person: Person, token: str) -> str | None: ...


class Context(NamedTuple):
    study: Study  # of the open question
    newest: Study
    agreed: Study  # the version that they consented under
    channel_kind: ChannelKind
    words: Wording
    source: Source | None = None  # as it was promised
    recruit_id: str | None = None
    quota: int | None = None  # the most articles asked of this person
    open_ended: bool = False  # they were promised that they could finish when they chose

    @classmethod
    def offered(cls, study: Study, channel_kind: ChannelKind, source: Source | None = None) -> Self:
        """For someone who has yet to consent."""
        return cls(study, study, study, channel_kind, _words(study, channel_kind), source, None, study.quota(source))

    @classmethod
    def of(cls, person: Person, environment: Environment) -> Self:
        newest, terms, version = environment.newest, person.terms, person.state.version
        offer = environment.study(terms.version)
        source = offer.design.source(terms.source)
        # No edit can ask more of them than they were told, but one may let them off sooner.
        quotas = offer.quota(source), newest.quota(source and (newest.successor(source) or source))
        quota = min(filter(None, quotas), default=None)
        study = environment.study(version) if version else newest
        agreed, words = environment.study(person.version), _words(study, person.channel_kind)
        return cls(
            study, newest, agreed, person.channel_kind, words, source, terms.recruit_id, quota, quotas[0] is None
        )

    @property
    def own_sources(self) -> list[Source]:
        """Theirs as it was promised, and as it is now. A link or an id that suits either is good."""
        return list(filter(None, (self.source, self.source and self.newest.successor(self.source))))

    def say(self, text: str, **blanks: object) -> str:
        """A piece of the study's wording with its blanks filled in."""
        if "{" not in text:
            return text
        study, design, words = self.study, self.study.design, self.words
        known: dict[str, object] = {
            "title": design.title,
            "contact": design.contact,
            "retention": design.retention,
            "minutes": max(1, round(study.minutes_per_article)),
            "articles": study.most_articles(self.source),
            "total_minutes": study.total_minutes(self.source),
            "to_label": words.all_sentences if design.labelling == "all" else words.unread_sentences,
        }
        return fill(text, known | blanks)


def _words(study: Study, channel_kind: ChannelKind) -> Wording:
    return study.browser_wording if channel_kind is ChannelKind.BROWSER else study.design.wording
