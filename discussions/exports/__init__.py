"""A discussion as JSON, Markdown or HTML."""

# What `--format` may be, and the files that each value writes.
FILE_FORMATS = {"md": ["md"], "json": ["json"], "html": ["html"], "both": ["md", "json"]}
