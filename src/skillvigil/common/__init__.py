"""What every package uses: the core data types, errors, text helpers and signal handling."""
