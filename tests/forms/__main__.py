from forms.trying import report

if __name__ == "__main__":
    raise SystemExit(report())
