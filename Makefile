# make          the optimised build, in build/
# make demo     set up, build, and run a flood
# make test     set up, build, lint and test
# make dev      a quick build for editing, in the same place
# make check    the quick build, and the tests whose names match T, such as T=p2p/order
# make lint     formatting and static checks, of FILES if given
# make install  copy the optimised build to PREFIX
# make package  a .deb and a tarball, in build/
# make setup    install the Debian packages that are missing

BUILD ?= build
PREFIX ?= /opt/weir
WERROR ?= OFF
JOBS ?= $(shell nproc)
T ?= .

CCACHE = $(shell command -v ccache)
export CCACHE_BASEDIR = $(CURDIR)

configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	-DCMAKE_C_COMPILER_LAUNCHER=$(CCACHE) $(CMAKE_FLAGS)
ninja = ninja -C $(BUILD) -j $(JOBS)
ctest = ctest --test-dir $(BUILD) --output-on-failure --no-tests=error

.PHONY: all demo test dev check lint install package setup clean
.NOTPARALLEL:

all:
	@$(configure) -DWEIR_QUICK=OFF -DWEIR_WERROR=$(WERROR) || \
		{ echo "If something is missing, 'make setup' installs it on Debian."; exit 1; }
	@$(ninja)

demo:
	@scripts/install-packages packages/build.txt
	@$(MAKE) --no-print-directory all
	$(BUILD)/bin/mpicc -O2 -g -o $(BUILD)/flood examples/flood.c
	$(BUILD)/bin/mpiexec -n 3 $(BUILD)/flood

test: setup all lint
	@$(ninja) test-programs
	$(ctest)

dev:
	@$(configure) -DWEIR_QUICK=ON -DWEIR_WERROR=ON >/dev/null
	@$(ninja) --quiet -k 0

check: dev
	@$(ninja) -t targets all | sed -n 's|^\(tests/.*\): C_EXECUTABLE_LINKER.*|\1|p' | \
		grep -E '$(T)' | xargs -r $(ninja) --quiet -k 0
	@$(ctest) -R '$(T)'

lint:
	@scripts/lint $(BUILD) $(FILES)

install: all
	cmake --install $(BUILD) --prefix $(abspath $(PREFIX))

package: all
	cd $(BUILD) && cpack

setup:
	@scripts/install-packages packages/*.txt

clean:
	rm -rf $(BUILD)
