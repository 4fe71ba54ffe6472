# make fuzz            runs each libFuzzer target for FUZZ_SECONDS
# make test-sanitized  runs a short pass of those, and the other tests, under ASan and UBSan

FUZZ_SECONDS ?= 600
FUZZERS = $(addprefix tests/fuzz/,recording importer reception options planner engines)
SANITIZED = $(BUILD)/sanitized
# The check of pointers objects to adding 0 to NULL, which any use of an empty VEC may do.
SANITIZER_OPTIONS = -O1 -gline-tables-only -fno-omit-frame-pointer \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow -fno-sanitize-recover=all
SANITIZED_TESTS = tests/fuzz tests/test_units.py tests/scenarios -m 'not (matrix or unsanitized)'

.PHONY: fuzz test-sanitized sanitized

# The runtime lives in traced programs, so it is built as ever.
sanitized:
	@tools/install-packages build test
	$(MAKE) $(JOBS) BUILD=$(SANITIZED) $(SANITIZED)/libuktrace.so
	$(MAKE) $(JOBS) BUILD=$(SANITIZED) CC='$(CLANG)' CFLAGS='$(SANITIZER_OPTIONS)' LDFLAGS= \
		IS_SANITIZED=1 $(addprefix $(SANITIZED)/,uktrace $(FUZZERS)) units

fuzz: sanitized
	$(call pytest,$(SANITIZED),FUZZ_SECONDS=$(FUZZ_SECONDS)) tests/fuzz -rP \
		--numprocesses=$(shell nproc) $(PYTEST_OPTIONS)

test-sanitized: sanitized
	$(call pytest,$(SANITIZED),FUZZ_SECONDS=0) $(SANITIZED_TESTS) $(PYTEST_OPTIONS)

$(BUILD)/uktrace: $(if $(IS_SANITIZED),$(BUILD)/tests/fuzz/sanitizers.o)

$(FUZZERS:%=$(BUILD)/%): %: %.o $(BUILD)/tests/fuzz/fuzz.o $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/fuzz/options: private WRAPPED = text_file_each_line script_each_option_line
$(addprefix $(BUILD)/tests/fuzz/options.,o c.tidy): private C_OPTIONS += \
	-DRECORDING='"$(abspath tests/recordings/version-1.data)"'

ENGINE_PLAYERS = $(addprefix tests/fuzz/records/,script ring hooks)
SUBJECT = $(BUILD)/tests/fuzz/subject
$(BUILD)/tests/fuzz/engines: $(ENGINE_PLAYERS:%=$(BUILD)/%.o) | $(SUBJECT)
$(BUILD)/tests/fuzz/engines: private WRAPPED = bpf_session_load bpf_session_unload bpf_session_link calibration_run
$(addprefix $(BUILD)/tests/fuzz/engines.,o c.tidy): private C_OPTIONS += \
	-DSUBJECT='"$(abspath $(SUBJECT))"'

$(SUBJECT): tests/programs/fuzzed.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -o $@ $<

tidy: $(patsubst %,$(BUILD)/%.tidy,$(wildcard tests/fuzz/*.c) $(ENGINE_PLAYERS:%=%.c))

-include $(wildcard $(BUILD)/tests/fuzz/*.d $(BUILD)/tests/fuzz/records/*.d)
