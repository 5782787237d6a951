"""Statistics, tables, figures and claims: data frames in, files out. Never imports torch."""
