import sys

digits = [int(digit) for digit in sys.argv[1] if digit != "-"]
total = sum(digits[0::2]) + 3 * sum(digits[1::2])
print(sys.argv[1], "is mistyped" if total % 10 else "is valid")
