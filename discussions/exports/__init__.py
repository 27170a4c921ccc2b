"""One document, and the JSON, Markdown and HTML that are made from it."""

# What `--format` may be, and the files that each value writes.
FILE_FORMATS = {"md": ["md"], "json": ["json"], "html": ["html"], "both": ["md", "json"]}
