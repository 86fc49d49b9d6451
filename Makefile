PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint test-backend test-plugin package docs translations bench bench-scale bench-interfaces bench-accuracy

demo: .venv/.backend
	rm -rf build/demo
	$(BIN)/spate demo --out build/demo

test: lint
	$(MAKE) --jobs 2 test-backend test-plugin

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/bandit --quiet --recursive --severity-level medium qgis_plugin backend
	git ls-files qgis_plugin backend resources metadata.txt | xargs $(BIN)/detect-secrets-hook

test-backend: .venv/.dev
	$(BIN)/pytest --ignore tests/plugin -m "not accuracy"

test-plugin: package
	SPATE_PYTHON="$(CURDIR)/$(BIN)/python" tools/with-qgis.sh python3 -m pytest --confcutdir tests/plugin tests/plugin

package: .venv/.backend
	rm -f dist/spate-*.zip
	$(BIN)/python tools/package.py

docs: .venv/.backend
	$(BIN)/python tools/reference.py > docs/settings.md

translations: .venv/.backend
	mkdir -p build
	$(BIN)/python tools/translations.py > build/spate.ts

bench: .venv/.dev
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python benchmarks/flow_routing.py
	tools/with-qgis.sh $(BIN)/python benchmarks/window_factors.py
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/selection.py
	$(BIN)/python benchmarks/whole_map.py
	$(BIN)/python benchmarks/seven_measures.py
	$(BIN)/python benchmarks/monte_carlo.py
	$(BIN)/python benchmarks/lstm.py

bench-scale: .venv/.backend
	$(BIN)/python benchmarks/scale.py

bench-interfaces: .venv/.dev package
	$(BIN)/python benchmarks/interfaces.py

bench-accuracy: .venv/.dev
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/safety.py
	$(BIN)/python benchmarks/metamodels.py
	$(BIN)/python benchmarks/subbasins.py
	$(BIN)/pytest --ignore tests/plugin -m accuracy

.venv/.backend: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.backend
	$(INSTALL) --editable '.[dev,temperature,cluster]'
	touch $@
