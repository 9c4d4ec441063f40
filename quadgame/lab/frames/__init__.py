"""A session as a table with one row for each pose frame."""
