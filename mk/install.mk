# Installing, and the source tarball.

PREFIX ?= /usr/local
# The shell leaves the ~ of PREFIX=~/x alone, and pkg-config needs a whole path.
whole_prefix = $(shell realpath -ms -- $(call quote,$(if $(filter ~/%,$(PREFIX)),$(HOME)$(PREFIX:~%=%),$(PREFIX))))
destination = $(call quote,$(DESTDIR)$(whole_prefix))

# The prefix is found from the file's own place, so an install can be moved. The loader knows few prefixes.
define PKG_CONFIG_FILE
prefix=$${pcfiledir}/../..
libdir=$${prefix}/lib
includedir=$${prefix}/include

Name: gemmlab
Description: Matrix products on a CUDA GPU
Version: $(VERSION)
Cflags: -I$${includedir} $(addprefix -I,$(CUDA_INCLUDE_DIR))
Libs: -L$${libdir} -Wl,-rpath,$${libdir} -lgemmlab $(filter -L% -Wl%,$(CUDA_LIBS)) -lcudart
Libs.private: $(filter -l%,$(CUDA_LIBS))
endef

.PHONY: install dist
install: export PKG_CONFIG_FILE := $(PKG_CONFIG_FILE)
install: all ## the program, header, libraries, suites and plot scripts, under PREFIX
	install -D $(BUILD)/gemmlab $(destination)/bin/gemmlab
	install -Dm644 kernels/gemmlab.h $(destination)/include/gemmlab.h
	install -Dm644 $(BUILD)/libgemmlab.a $(destination)/lib/libgemmlab.a
	install -D $(BUILD)/libgemmlab.so $(destination)/lib/$(SONAME)
	install -D $(DROPIN) $(destination)/lib/$(notdir $(DROPIN))
	ln -sf $(SONAME) $(destination)/lib/libgemmlab.so
	printf '%s\n' "$$PKG_CONFIG_FILE" | install -Dm644 /dev/stdin $(destination)/lib/pkgconfig/gemmlab.pc
	install -Dm644 LICENSE $(destination)/share/gemmlab/LICENSE
	tar -c --exclude=__pycache__ $(foreach folder,$(SHARED_FOLDERS),-C $(call quote,$(CURDIR))/$(dir $(folder)) \
	  $(notdir $(folder))) | tar -x --no-same-owner -C $(destination)/share/gemmlab

DIST_NAME := gemmlab-$(VERSION)
DIST_FOLDER ?= .
DIST_FILES := Makefile README.md LICENSE pyproject.toml .clang-format .clang-tidy .gitignore .ci .github \
              mk scripts kernels harness bench plots tests docs examples results/reference results/exec results/fit

dist: ## the source tarball, gemmlab-VERSION.tar.gz
	@mkdir -p $(BUILD)/dist && echo $(COMMIT) > $(BUILD)/dist/COMMIT
	tar -czf $(call quote,$(DIST_FOLDER))/$(DIST_NAME).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
	  --exclude=__pycache__ --exclude='*.partial' --transform='s,^,$(DIST_NAME)/,S' \
	  $(wildcard $(DIST_FILES)) -C $(BUILD)/dist COMMIT
