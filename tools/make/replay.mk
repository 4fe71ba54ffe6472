# build/tests/replay/rebuild  feeds a capture to the rebuilder again
# build/tests/replay/simulate feeds it the records of made-up programs
REPLAY_SOURCES = $(wildcard tests/replay/*.c tests/replay/*/*.c)
SIMULATOR_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/replay/simulator/*.c))

units: $(BUILD)/tests/replay/rebuild $(BUILD)/tests/replay/simulate

$(BUILD)/tests/replay/rebuild: %: %.o $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/replay/simulate: $(SIMULATOR_OBJECTS) $(filter-out $(BUILD)/user/cli/%,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

tidy: $(REPLAY_SOURCES:%=$(BUILD)/%.tidy)

-include $(REPLAY_SOURCES:%.c=$(BUILD)/%.d)
