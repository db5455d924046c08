"""What the conversation needs around it: the queue, a transaction, assignment and the models."""
