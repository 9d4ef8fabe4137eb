import sys
from collections import Counter

word, times = Counter(sys.stdin.read().split()).most_common(1)[0]
print(f"Most frequent: {word}, {times} times")
