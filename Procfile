web: python -m bot
