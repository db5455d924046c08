"""From a web page to its story: what a browser shows, laid out as paragraphs, of which some are chosen."""
