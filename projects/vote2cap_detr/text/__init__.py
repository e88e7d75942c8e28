"""Vocabulary, tokenising and caption scorers."""
