// What the fuzzer and the tests of damaged files do with a file that loads.
#pragma once

#include <string_view>

/// Reads these bytes as the contents of a model file, behind a valid header, and uses the model in
/// every way. Returns whether they load. An exception or a crash is a defect.
bool exercise(std::string_view contents);
