"""The JSON API, version 1: a thin layer over the apps' services."""
