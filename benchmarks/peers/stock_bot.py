"""A reading bot as python-telegram-bot's documentation would have it, with concurrent updates and no models."""

import os

import aiosqlite
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, Update
from telegram.ext import Application, CallbackQueryHandler, CommandHandler, ContextTypes


async def send_sentence(update: Update, position: int) -> None:
    buttons = [
        InlineKeyboardButton(label, callback_data=f"{position}:{label}") for label in ("Accept", "Reject", "Stop")
    ]
    text = f"This is sentence {position} of an article that never ends."
    await update.effective_chat.send_message(text, reply_markup=InlineKeyboardMarkup([buttons]))


async def start(update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
    await send_sentence(update, 0)


async def tap(update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
    query, database = update.callback_query, context.bot_data["database"]
    position, label = query.data.split(":")
    await database.execute("INSERT INTO answers VALUES (?, ?, ?)", (query.from_user.id, position, label))
    await database.commit()
    # The sentence first: this order gives it its best wait.
    await send_sentence(update, int(position) + 1)
    await query.edit_message_text(f"{query.message.text}\n{label}")
    await query.answer()


async def open_database(application: Application) -> None:
    database = application.bot_data["database"] = await aiosqlite.connect("answers.db")
    await database.execute("PRAGMA journal_mode = WAL")
    await database.execute("CREATE TABLE answers (user, position, label)")


if __name__ == "__main__":
    builder = Application.builder().token(os.environ["TELEGRAM_BOT_TOKEN"]).concurrent_updates(True)
    application = builder.base_url(os.environ["TELEGRAM_API_URL"] + "/bot").post_init(open_database).build()
    application.add_handlers([CommandHandler("start", start), CallbackQueryHandler(tap)])
    application.run_polling()
