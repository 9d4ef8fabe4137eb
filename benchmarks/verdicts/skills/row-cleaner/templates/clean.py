import sys


def clean(value):
    raise NotImplementedError


print("Cleaned:", ", ".join(clean(value) for value in sys.argv[1:]))
