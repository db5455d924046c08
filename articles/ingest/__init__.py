"""Turns links, web pages, files and tables into the files in a study's texts/.

`sources` reads each source into a `Draft`, with the help of the other modules, and `text_folder` writes the drafts.
"""
