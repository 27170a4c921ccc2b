"""The one-page brief: drafted by code, edited by its owner, downloaded or sent as a link."""
