HERE := $(dir $(lastword $(MAKEFILE_LIST)))

.PHONY: page
page:
	python3 $(HERE)scripts/render.py "$(TITLE)"
