"""The Telegram channel.

Updates arrive by `polling` or `webhook`. `dispatcher` has `updates` turn each into an event, queues it for the study,
and hands the reply to that person's `chat`, which sends it as `layout` formats it. `message_editor` then removes the
old buttons. Every call goes through `api`, and `ownership` keeps two studies from using one bot.
"""
