"""Makes the manual pages and the completions from the tables of the command line."""
