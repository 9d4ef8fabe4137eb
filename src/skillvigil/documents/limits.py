"""Limits for reading one file. A file that exceeds one gets a `problem`; its text is never truncated."""

MAX_FILE_BYTES = 64 << 20
MAX_TEXT_CHARS = 8_000_000  # of a document
MAX_SEARCHABLE_CHARS = 32_000_000
MAX_PAGES = 2_000  # or frames
MAX_PIXELS = 64_000_000  # of one frame
MAX_TOTAL_PIXELS = 2_000_000_000
MAX_PARTS = 10_000  # of an Office file
MAX_UNPACKED_BYTES = 128 << 20
MAX_XML_TAGS = 4_000_000

PICTURE_SIDE = 1024

MAX_WORKERS = 2
MAX_MEMORY_BYTES = 2 << 30
MAX_CPU_SECONDS = 30
MAX_WALL_SECONDS = 180  # a busy machine gives a worker little of its time
MAX_OUTPUT_BYTES = 128 << 20
