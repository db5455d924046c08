"""Extracts the story from a web page.

`extraction` runs the steps. `hidden` removes what a browser would not show, `layout` breaks the rest into paragraphs,
`story` and `signoffs` choose those of the story, and `paywalls` detects a page that withholds it.
"""
