// A monitor with every kind of line, for the tests and the fuzzer of its saved state.
#pragma once

#include <string>
#include <string_view>

/// Its state after so many batches.
std::string monitor_state(int batches);

/// Whether the state is accepted. If so, the monitor goes on to judge, add a batch and save.
bool exercise_monitor(std::string_view state);
