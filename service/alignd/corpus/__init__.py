"""Aligns many recordings into a folder, through any number of servers."""
