"""One document, and the JSON, Markdown and HTML that are made from it."""
