"""The study: its file, the conversation, assignment, the store and the export."""
