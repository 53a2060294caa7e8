"""Teams of language models, measured honestly."""
