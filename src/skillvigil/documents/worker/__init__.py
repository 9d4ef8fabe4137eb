"""The readers of documents and pictures. They need the `documents` extra, and only a worker imports them."""
