"""`lookahead`: a belief about the reader, plans for the rest of the article, and a fitted rule over both."""
