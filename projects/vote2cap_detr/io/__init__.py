"""Scan files, configs, vocabularies and atomic writing."""
