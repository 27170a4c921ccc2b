"""How much material may be brought to one discussion."""

MB = 1_000_000

MAX_FILES = 50_000
MAX_IMAGES = 20
MAX_LINKS = 20

MAX_FILE_BYTES = 100 * MB
# A plain file this large in a folder is a dump or a log. It can still be attached by name.
MAX_FOLDER_TEXT_BYTES = 10 * MB
MAX_LINK_BYTES = 50 * MB
MAX_TOTAL_BYTES = 1_000 * MB
MAX_TOTAL_CHARS = 300_000_000

CONVERSION_SECONDS = 60
CONVERSION_MEMORY_BYTES = 2_000 * MB
CONVERSIONS_AT_ONCE = 4

# Every provider takes an image of this size as it is.
IMAGE_EDGE_PIXELS = 1_568
IMAGE_BYTES = 3 * MB
