import pytest

from bot.telegram.layout import MESSAGE_ROOM, length, message
from surveys.conversation.screens import Choices, Notice, Option, Scale

QUESTION = "Which would you like to read?"


def options(labels):
    return tuple(Option(str(number), label) for number, label in enumerate(labels))


def sent(screen):
    body = message(screen, "token", "en")
    return body["text"], [[button["text"] for button in row] for row in body["reply_markup"]["inline_keyboard"]]


@pytest.mark.parametrize("count", range(2, 12))
def test_a_scale_is_one_row_or_one_column_of_numbers_whose_ends_the_text_explains(count):
    points = [str(point) for point in range(count)]
    legend = f"0 = not at all\n{points[-1]} = very"
    text, rows = sent(Scale(legend, options(points), heading="How hard?"))
    assert rows == ([points] if count <= 8 else [[point] for point in points])
    assert text == f"How hard?\n\n{legend}"


def test_short_options_are_only_buttons():
    assert sent(Choices(QUESTION, options(["Ferry news 1", "Ferry news 2"]))) == (
        QUESTION,
        [["Ferry news 1"], ["Ferry news 2"]],
    )


@pytest.mark.parametrize(
    "title", ["Silent space probe calls home after eleven years", "沉默的太空探测器在十一年后再次发回信号"]
)
def test_a_title_that_its_button_would_shorten_is_also_in_the_text(title):
    text, rows = sent(Choices(QUESTION, options([title, "Moss"])))
    assert (text, rows) == (f"{QUESTION}\n\n• {title}\n• Moss", [[title], ["Moss"]])


def test_titles_that_begin_alike_are_numbered():
    titles = [f"Harbour board votes to rebuild the {side} pier" for side in ("north", "south")]
    text, rows = sent(Choices(QUESTION, options(titles)))
    assert rows == [[f"1. {titles[0]}"], [f"2. {titles[1]}"]]
    assert text.splitlines()[2:] == [label for [label] in rows]


def test_the_list_never_makes_a_message_too_long():
    text, rows = sent(Choices(QUESTION, options(["x" * 300] * 20)))
    assert length(text) <= MESSAGE_ROOM
    assert len({label[:4] for [label] in rows}) == 20


@pytest.mark.parametrize("command", ["/start", "/id", "/help", "/privacy", "/withdraw"])
def test_a_command_keeps_its_slash_in_front_in_right_to_left_text(command):
    assert message(Notice(f"أرسل {command} الآن"), "", "ar")["text"] == f"أرسل \u200e{command} الآن"
