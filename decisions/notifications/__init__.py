"""Telling people what happened: in the inbox, by e-mail and by webhook."""
