"""The report: its sections and tables, and the page that holds them."""
