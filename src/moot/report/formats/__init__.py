"""A report's tables as Markdown, as LaTeX and in the terminal."""
