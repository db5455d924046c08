"""Extracts the story from a web page.

`extraction` runs the steps. `hidden` removes what a browser would not show, `layout` breaks the rest into paragraphs,
`story` and `signoffs` choose those of the story, and `titles` and `metadata` read its title and attribution. `paywalls`
detects a page that withholds the story, and `teasers` one that only lists others.
"""
