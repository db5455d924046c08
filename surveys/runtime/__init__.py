"""What runs the conversation: the event queue, a transaction for each batch of events, assignment and the models."""
