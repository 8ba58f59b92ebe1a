// libFuzzer's entry point for the model reader: `make fuzz`. Its seeds are the fixture files.
#include <algorithm>
#include <cstdint>

#include "dualfit/dualfit.hpp"
#include "exercise.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  try {
    dualfit::Model::from_bytes(file);
  } catch (const dualfit::Error&) {
    // The checksum stops nearly every mutation here, so go on without the header.
  }
  exercise(file.substr(std::min<std::size_t>(size, 24)));
  return 0;
}
