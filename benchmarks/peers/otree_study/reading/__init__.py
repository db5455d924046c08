"""The least that oTree can do for a tap: a live page that stores the answer and returns the next sentence."""

from typing import Any

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models


class C(BaseConstants):
    NAME_IN_URL = "reading"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    position = models.IntegerField(initial=0)


class Answer(ExtraModel):
    player = models.Link(Player)
    position = models.IntegerField()
    accepted = models.BooleanField()


def creating_session(subsession: Subsession) -> None:
    # A live page loads its whole group on every message, so each reader gets a group of their own.
    subsession.set_group_matrix([[player] for player in subsession.get_players()])


class Read(Page):
    @staticmethod
    def live_method(player: Player, accepted: bool) -> dict[int, Any]:
        Answer.create(player=player, position=player.position, accepted=accepted)
        player.position += 1
        return {player.id_in_group: f"This is sentence {player.position} of an article that never ends."}


page_sequence = [Read]
