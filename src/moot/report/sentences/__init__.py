"""The sentences that a summary or a comparison carries, each written from its figures."""
