"""A discussion as JSON, Markdown, HTML or SARIF."""

# What `--format` may be, and the files that each value writes.
FILE_FORMATS = {
    "md": ["md"],
    "json": ["json"],
    "html": ["html"],
    "sarif": ["sarif"],
    "both": ["md", "json"],
}
