"""Scores, and the files that carry predictions and results. Nothing here needs the toolbox."""
