"""From links, pages, files and tables to sentences."""
