"""All SQL: the tables, their migrations, and one module for each subject."""
