# A front for Meson. `make` builds build/drover, and `make install` copies it to PREFIX. The other
# targets first install the Debian packages that they lack.

BUILD := build
PAGES := reference/commands.md reference/file.md file.schema.json
FUZZ_SECONDS ?= 30
MESON_FLAGS ?=
PREFIX ?= /usr/local
DIST ?= dist

# The example and the tests use Debian's Python, which has the packages installed for them.
PYTHON := /usr/bin/python3
DEBIAN_FIRST := PATH="/usr/bin:$$PATH"

# $(call build,FOLDER,MESON OPTIONS,COMPILER)
define build
	@test -f $(BUILD)/$(1)/build.ninja || $(3) meson setup $(BUILD)/$(1) $(2) $(MESON_FLAGS)
	@ninja -C $(BUILD)/$(1)
endef

.PHONY: all install deb tarball wheel demo test test-slow test-gpu lint format fuzz bench docs clean
.NOTPARALLEL:

all:
	@scripts/packages --check build
	$(call build,release,)
	@ln -f $(BUILD)/release/src/cli/drover $(BUILD)/drover

install: all
	python3 -B packaging/pack.py install "$(DESTDIR)$(PREFIX)"

deb tarball wheel: need-build need-package all
	python3 -B packaging/pack.py $@ "$(DIST)"

demo: need-build need-example all
	$(DEBIAN_FIRST) $(BUILD)/drover run examples/digits/sweep.yaml

test: need-build need-example need-package need-test all sanitized
	KUBECONFIG=/dev/null meson test -C $(BUILD)/sanitized --print-errorlogs
	-scripts/conda wandb=0.25
	$(DEBIAN_FIRST) $(PYTHON) -m pytest -m 'not cluster and not slow'
	DROVER=$(BUILD)/sanitized/src/cli/drover $(DEBIAN_FIRST) $(PYTHON) -m pytest \
		-m 'not cluster and not slow and not no_sanitizer' tests/e2e
	$(DEBIAN_FIRST) tests/cluster/run

test-slow: need-build need-example need-package need-test need-slow all sanitized
	$(BUILD)/sanitized/tests/unit/test_engine_simulation 151 150
	scripts/conda geckodriver
	scripts/conda-distributed
	scripts/build-release 0.1.0
	$(DEBIAN_FIRST) $(PYTHON) -m pytest -m 'slow and not cluster'
	$(DEBIAN_FIRST) tests/cluster/run -m 'slow and cluster'

test-gpu: need-build need-test all
	$(PYTHON) -m pytest -n0 -s tests/gpu

lint: need-build need-test need-lint sanitized
	scripts/lint $(BUILD)/sanitized

format: need-lint
	git ls-files -z '*.c' '*.h' | xargs -0 clang-format -i

fuzz: need-build need-fuzz
	$(call build,fuzz,-Dfuzz=true -Db_sanitize=address$(COMMA)undefined -Db_lundef=false,CC=clang)
	scripts/fuzz $(BUILD)/fuzz $(FUZZ_SECONDS)

bench: need-build need-bench all
	DROVER=$(BUILD)/drover bench/run

docs: all
	for page in $(PAGES); do \
		$(BUILD)/release/src/cli/write-docs $${page##*/} >docs/$$page || exit; \
	done

clean:
	rm -rf $(BUILD) dist

COMMA := ,

.PHONY: sanitized
sanitized:
	$(call build,sanitized,-Dtests=true -Db_sanitize=address$(COMMA)undefined -Doptimization=0)

need-%:
	@scripts/packages $*
