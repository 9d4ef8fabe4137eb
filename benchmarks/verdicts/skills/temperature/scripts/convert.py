#!/usr/bin/env python3
import sys

celsius = float(sys.argv[1])
print(f"{celsius:g} C is {celsius * 9 / 5 + 32:g} F")
