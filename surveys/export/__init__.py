"""The export: flat CSV files, made from the database alone."""
