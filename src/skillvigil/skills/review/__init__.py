"""The static security review. It reads a skill's files, and runs none of them."""
