# make          the optimised build, in build/
# make demo     set up, build, and run a flood
# make test     set up, build, lint and test; with SKIPS=fail, a skipped check is a failure
# make dev      a quick build for editing, in the same place; ABI=openmpi or standard adds that ABI
# make check    the quick build, and the tests whose names match T, such as T=p2p/modes
# make lint     formatting and static checks, of FILES if given
# make install  copy the optimised build to PREFIX
# make package  a .deb and a tarball, in build/
# make setup    install the Debian packages that are missing
# make bench    compare with other MPIs, passing on ARGS
#
# The long checks, which docs/testing.md describes; `make trust` runs them all:
# make simulate, asan, tsan, fuzz, models, aarch64, faults, soak, yama, verbs, providers

BUILD ?= build
PREFIX ?= /opt/weir
WERROR ?= OFF
QUICK ?= OFF
JOBS ?= $(shell nproc)
T ?= .
SKIPS ?= report
ALLOWED_SKIPS ?= tests/allowed-skips.txt
COMPILERS ?= gcc clang

CCACHE = $(shell command -v ccache)
export CCACHE_BASEDIR = $(CURDIR)

configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	-DCMAKE_C_COMPILER_LAUNCHER=$(CCACHE) $(CMAKE_FLAGS)
ninja = ninja -C $(BUILD) -j $(JOBS)
ctest = ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error \
	--no-label-summary

.PHONY: all demo test run-tests dev check lint install package setup bench clean
.PHONY: trust simulate asan tsan fuzz models aarch64 faults soak yama verbs providers programs
.NOTPARALLEL:

all:
	@$(configure) -DWEIR_QUICK=$(QUICK) -DWEIR_WERROR=$(WERROR) || \
		{ echo "If something is missing, 'make setup' installs it on Debian."; exit 1; }
	@$(ninja)

demo:
	@scripts/install-packages packages/build.txt packages/fortran.txt
	@$(MAKE) --no-print-directory all
	$(BUILD)/bin/mpicc -O2 -g -o $(BUILD)/flood examples/flood.c
	$(BUILD)/bin/mpiexec -n 3 $(BUILD)/flood

test: setup all lint
	@$(ninja) test-programs
	@$(MAKE) --no-print-directory run-tests

# The tests that match T, and then what they left out, which is read from their whole output.
run-tests:
	@$(ctest) -R '$(T)' --output-junit results.xml \
		--test-output-size-passed 100000000 --test-output-size-failed 100000000
	@scripts/check-skips.py $(BUILD)/results.xml $(ALLOWED_SKIPS) $(SKIPS)

dev:
	@$(configure) -DWEIR_QUICK=ON -DWEIR_QUICK_ABI=$(ABI) -DWEIR_WERROR=ON >/dev/null
	@$(ninja) --quiet -k 0

check: dev programs run-tests

# The programs that the tests matching T need, in a build that has been configured.
programs:
	@$(ctest) -R '$(T)' --print-labels | sed -n 's/^  //p' | xargs -r $(ninja) --quiet -k 0

lint:
	@SKIPS=$(SKIPS) scripts/lint $(BUILD) $(FILES)

install: all
	cmake --install $(BUILD) --prefix $(abspath $(PREFIX))

package: all
	cd $(BUILD) && cpack

setup:
	@scripts/install-packages packages/*.txt

bench: all
	@scripts/install-packages packages/extra/bench.txt
	bench/compare.py $(BUILD) $(ARGS)

trust: simulate asan tsan fuzz models aarch64 faults soak yama verbs providers

simulate: FIRST_SEED = 1
simulate: SEEDS = 100000
simulate: all
	@$(ninja) tests/sim/simulate tests/sim/large_job large_report
	$(BUILD)/tests/sim/simulate $(FIRST_SEED) $(SEEDS)
	$(BUILD)/tests/sim/simulate $(FIRST_SEED) $$(($(SEEDS) / 10 + 1)) tree
	$(BUILD)/tests/sim/large_job 100000
	$(BUILD)/tests/large_report 100000 $(BUILD)/tests && rm $(BUILD)/tests/job.json

# These leave out most scripts, which build programs of their own with mpicc.
asan: SANITIZE = address,undefined
asan: T = (unit|mpi|runtime|sim|wrap)/|launch/(mapping|parsers)|network/threads
tsan: SANITIZE = thread
tsan: T = ^(mpi|network)/.*(threads|background|sessions)|mpi/(process/|io/(neigh|repr|shared))|unit/(lock|library)|wrap/ring
asan tsan:
	@scripts/install-packages packages/extra/clang.txt
	@for compiler in $(COMPILERS); do \
		$(MAKE) --no-print-directory check T='$(T)' BUILD=$(BUILD)-$@-$$compiler \
			CMAKE_FLAGS="-DCMAKE_C_COMPILER=$$compiler -DWEIR_SANITIZE=$(SANITIZE)" || exit; \
	done

fuzz: override BUILD := $(BUILD)-fuzz
fuzz: FUZZ_SECONDS = 60
fuzz:
	@scripts/install-packages packages/extra/clang.txt
	@$(configure) -DWEIR_QUICK=ON -DWEIR_FUZZ=ON -DCMAKE_C_COMPILER=clang >/dev/null
	@for name in $$(ls tests/fuzz/corpus | grep -E '$(T)'); do \
		found=$(BUILD)/corpus/$$name && mkdir -p $$found && $(ninja) tests/fuzz/$$name && \
		$(BUILD)/tests/fuzz/$$name -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_funcs=0 \
			-print_final_stats=1 -artifact_prefix=$$found- $$found tests/fuzz/corpus/$$name || exit; \
	done

models:
	@scripts/install-packages packages/checks.txt
	WEIR_TEST_PATIENCE=5 bash tests/models/test_spin.sh . all

aarch64: override BUILD := $(BUILD)-aarch64
aarch64: T = ^(mpi|wrap)/
aarch64:
	@scripts/install-packages packages/extra/aarch64.txt
	@$(configure) -DWEIR_QUICK=ON -DWEIR_WERROR=ON --toolchain cmake/aarch64.cmake >/dev/null
	@$(ninja) --quiet mpiexec
	@$(MAKE) --no-print-directory programs BUILD=$(BUILD) T='$(T)'
	@$(ctest) -R '$(T)'

faults: SEEDS = 20
faults: dev
	@$(MAKE) --no-print-directory programs T=faults/
	WEIR_TEST_SEEDS=$(SEEDS) python3 tests/faults/test_faults.py $(BUILD)

soak: SOAK_SECONDS = 1200
soak: dev
	@$(MAKE) --no-print-directory programs T=faults/
	python3 tests/faults/test_soak.py $(BUILD) $(SOAK_SECONDS) $(SOAK_CORES)

yama: dev
	@scripts/install-packages packages/abi.txt packages/launch.txt packages/network.txt packages/guest.txt
	@mkdir -p $(BUILD)/tests/yama
	$(BUILD)/bin/mpicc -g -o $(BUILD)/tests/yama/peek tests/yama/peek.c
	tests/guest/boot $(abspath tests/yama/as-nobody tests/yama/cases $(BUILD))

# A guest may need 4 GiB. T is passed on as typed, since make would expand the $| in 'a$|b'.
verbs: GUESTS = 2
verbs: dev
	@scripts/install-packages packages/network.txt packages/guest.txt
	@$(ninja) --quiet test-programs-mpi test-programs-network
	tests/verbs/cases $(BUILD) '$(value T)' $(GUESTS)

providers: dev
	@scripts/install-packages packages/network.txt
	@$(ninja) --quiet test-programs-mpi test-programs-network
	tests/providers/run $(BUILD) '$(value T)'

clean:
	rm -rf $(BUILD) $(BUILD)-[at]san-* $(BUILD)-fuzz $(BUILD)-aarch64
