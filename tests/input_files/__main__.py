from input_files.compare_forms import report

if __name__ == "__main__":
    raise SystemExit(report())
