"""Councilors as files, in folders and git repositories, and their index in the database."""
