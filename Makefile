PYTHON ?= python3
BIN := .venv/bin
UV := .toolchain/installers/bin/uv

.PHONY: setup demo test test-slow airflow flink mysql postgresql deployment-tools test-orchestrators test-pretrained test-clients test-weblate test-programs test-small lint lock check-cuda bench-default bench-decode bench-train bench-ingest bench-weeks bench-releases

INSTALL := $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode

setup:
ifeq ($(CUDA) $(TPU),1 1)
	$(error Give either CUDA=1 or TPU=1. Each needs its own version of JAX)
endif
	@$(PYTHON) scripts/setup_env.py
ifeq ($(CUDA),1)
	$(INSTALL) --no-deps --requirements requirements-cuda.txt
endif
ifeq ($(TPU),1)
	$(INSTALL) --constraints requirements.txt --requirements requirements-tpu.txt
endif

# After `make setup CUDA=1`. It needs no GPU.
check-cuda: setup
	$(BIN)/python scripts/check_cuda.py

demo: setup
	@$(BIN)/transloom demo demo

# In several processes, since most of the time goes into tracing on one core. ONLY narrows a target with pytest's own
# arguments, such as a folder.
JOBS ?= 2
PYTEST := $(BIN)/pytest -q --numprocesses $(JOBS) --no-loadscope-reorder

test: setup
	$(PYTEST) --dist loadgroup $(ONLY)

test-slow: setup
	$(PYTEST) --dist worksteal -m slow $(ONLY)

# Airflow's pins conflict with TFX's, so it has an environment of its own.
airflow: .venv-airflow/installed

.venv-airflow/installed: requirements-airflow.txt | setup
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python .venv-airflow
	$(UV) pip install --quiet --python .venv-airflow/bin/python --compile-bytecode --no-deps --requirements $<
	touch $@

flink: .toolchain/flink/job-server.jar

.toolchain/flink/job-server.jar: scripts/flink/pom.xml scripts/flink/fetch.py | setup
	$(BIN)/python scripts/flink/fetch.py $(PYTHON) $(@D)

# Version 8.4 is the last with mysql_native_password, which ML Metadata needs.
mysql: .toolchain/mysql/bin/mysqld

.toolchain/mysql/bin/mysqld: | setup
	$(PYTHON) scripts/setup_env.py --fetch .toolchain/mysql mysql-server=8.4

# The sidecar's own program, and Compose, which checks the exported files.
deployment-tools: .toolchain/deployment/bin/rclone

.toolchain/deployment/bin/rclone: | setup
	$(PYTHON) scripts/setup_env.py --fetch .toolchain/deployment rclone=1.73 docker-compose

test-orchestrators: airflow flink mysql deployment-tools
	$(PYTEST) --dist loadfile -m orchestrator $(ONLY)

# The product never imports PyTorch or transformers. They are only what it is checked and timed against.
TRANSFORMERS := .toolchain/transformers

$(TRANSFORMERS)/installed: benchmarks/requirements-transformers.txt | setup
	$(PYTHON) scripts/setup_env.py --fetch $(TRANSFORMERS) python=3.12 pytorch-cpu=2.13
	$(UV) pip install --quiet --python $(TRANSFORMERS)/bin/python --requirements $<
	touch $@

test-pretrained: $(TRANSFORMERS)/installed
	$(BIN)/pytest -m pretrained tests/peers

CLIENTS := .toolchain/clients

$(CLIENTS)/installed: tests/clients/requirements.txt | setup
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python $(CLIENTS)
	$(UV) pip install --quiet --python $(CLIENTS)/bin/python --compile-bytecode --no-deps --requirements $<
	touch $@

test-clients: $(CLIENTS)/installed
	$(BIN)/pytest -m clients tests/clients/test_clients.py

postgresql: .toolchain/postgresql/bin/postgres

.toolchain/postgresql/bin/postgres: | setup
	$(PYTHON) scripts/setup_env.py --fetch .toolchain/postgresql postgresql=17

# It starts a whole site on loopback, which needs git and gettext.
test-weblate: $(CLIENTS)/installed postgresql
	$(BIN)/pytest -m clients tests/clients/test_weblate_site.py

PROGRAMS := .toolchain/programs

$(PROGRAMS)/installed: $(addprefix tests/programs/,real_files.yaml requirements.txt loaders/package.json loaders/load.js) | setup
	$(BIN)/python tests/programs/fetch.py $(PROGRAMS)/files $(PYTHON)
	cp tests/programs/loaders/package.json tests/programs/loaders/load.js $(PROGRAMS)
	npm install --silent --ignore-scripts --prefix $(PROGRAMS)
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python $(PROGRAMS)/mkdocs
	$(UV) pip install --quiet --python $(PROGRAMS)/mkdocs/bin/python --requirements tests/programs/requirements.txt
	touch $@

# It needs Debian with Node, a JDK, Maven, and the packages that .ci/run installs.
test-programs: $(PROGRAMS)/installed $(CLIENTS)/installed
	$(BIN)/pytest -q -m programs $(or $(ONLY),tests/programs)

SMALL := .toolchain/small

test-small: setup
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python $(SMALL)
	$(UV) pip install --quiet --python $(SMALL)/bin/python --compile-bytecode --no-deps --requirements requirements-sync.txt
	$(UV) pip install --quiet --python $(SMALL)/bin/python --no-deps --editable .
	$(BIN)/pytest -q -m small tests/pipeline/test_sync.py

# OpenNMT-tf needs Python 3.11 or older.
OPENNMT := .toolchain/opennmt
MULTI30K := https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/train.en.gz
SENTENCES ?= $(firstword $(wildcard ../shared/data/multi30k/train.en.gz) $(MULTI30K))

$(OPENNMT)/installed: benchmarks/requirements-opennmt.txt | setup
	$(PYTHON) scripts/setup_env.py --fetch $(OPENNMT) python=3.11
	$(UV) pip install --quiet --python $(OPENNMT)/bin/python --no-deps --requirements $<
	touch $@

bench-decode: $(OPENNMT)/installed
	@$(BIN)/python benchmarks/decode.py "$(SENTENCES)" --opennmt $(OPENNMT)/bin/python

DATA ?= ../shared/data

DEFAULT ?= .toolchain/default

# It needs the repository's history, from which it takes the release.
bench-default: setup
	@$(BIN)/python -m benchmarks.default "$(DATA)/software-en-de" "$(DEFAULT)"

# With TORCH, the Python of an environment that has PyTorch, it measures the GPU.
bench-train: $(if $(TORCH),setup,$(OPENNMT)/installed $(TRANSFORMERS)/installed)
	@PYTHONPATH=. $(BIN)/python benchmarks/train.py "$(DATA)" $(if $(TORCH),--gpu "$(TORCH)",--opennmt $(OPENNMT)/bin/python --transformers $(TRANSFORMERS)/bin/python)

OPUSFILTER := .toolchain/opusfilter

$(OPUSFILTER)/installed: benchmarks/requirements-opusfilter.txt | setup
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python $(OPUSFILTER)
	$(UV) pip install --quiet --python $(OPUSFILTER)/bin/python --compile-bytecode --no-deps --requirements $<
	touch $@

bench-ingest: $(OPUSFILTER)/installed
	@$(BIN)/python benchmarks/ingest.py "$(DATA)/kyoto-ja-en" --opusfilter $(OPUSFILTER)/bin/python

# It goes on where it stopped, so delete WEEKS to start again. OPTIONS are the script's, such as "--strings 500".
WEEKS ?= .toolchain/weeks

bench-weeks: setup
	@$(BIN)/python benchmarks/weeks.py "$(DATA)/software-en-de/train.tsv.gz" "$(WEEKS)" $(OPTIONS)

RELEASES ?= .toolchain/releases

# It needs gettext.
bench-releases: setup
	for release in 6.3 7.0 7.2 7.4.5 8.1.1; do $(PYTHON) -m pip download --quiet --no-deps --only-binary=:all: \
		--python-version=3.12 --dest "$(RELEASES)/wheels" wagtail==$$release || exit; done
	rm -rf "$(RELEASES)/repository"
	@$(BIN)/python benchmarks/releases.py "$(RELEASES)/wheels" "$(RELEASES)/repository"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

FOR_VENV := --python-version 3.12 --python-platform x86_64-manylinux_2_39 --quiet --no-annotate \
	--custom-compile-command "make lock"

# Keeps the existing pins, and adds or drops only what pyproject.toml asks for. JAX's CUDA builds trail its
# releases, so they bring their own version of it.
lock:
	$(UV) pip compile pyproject.toml --extra dev $(FOR_VENV) --output-file requirements.txt
	$(UV) pip compile --group sync --constraints requirements.txt --no-emit-package numpy $(FOR_VENV) -o requirements-sync.txt
	grep -v ^jax requirements.txt | $(UV) pip compile pyproject.toml --extra cuda --constraints - $(FOR_VENV) \
		| grep -E '^(#|jax|nvidia)' > requirements-cuda.txt
	(echo '# Written by `make lock`. JAX pins libtpu itself.'; sed -n 's/^jax==/jax[tpu]==/p' requirements.txt) > requirements-tpu.txt
	echo apache-airflow==3.3.2 | $(UV) pip compile - --python-version 3.12 --python-platform x86_64-manylinux_2_28 \
		--quiet --no-annotate --custom-compile-command "make lock" --output-file requirements-airflow.txt
	printf 'OpenNMT-tf==2.32.0\ntensorflow==2.13.1' | $(UV) pip compile - --python-version 3.11 --quiet --no-annotate \
		--python-platform x86_64-manylinux_2_28 --custom-compile-command "make lock" -o benchmarks/requirements-opennmt.txt
	printf 'opusfilter==3.3.1\npycld2\nsentencepiece' | $(UV) pip compile - $(FOR_VENV) -o benchmarks/requirements-opusfilter.txt
	printf 'weblate==2026.10.1\nlibretranslatepy\ndeepl\npsycopg[binary]' | $(UV) pip compile - $(FOR_VENV) \
		--no-emit-package borgbackup -o tests/clients/requirements.txt
