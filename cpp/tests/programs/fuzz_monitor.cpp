// libFuzzer's entry point for a monitor's state: `make fuzz`. It seeds the folder that comes first.
#include <cstdint>
#include <filesystem>
#include <fstream>

#include "watching.hpp"

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  if (*count < 2 || !std::filesystem::is_directory((*arguments)[1])) return 0;
  for (const int batches : {0, 1, 3}) {
    const auto seed = std::filesystem::path((*arguments)[1]) / ("seed-" + std::to_string(batches));
    std::ofstream(seed, std::ios::binary) << monitor_state(batches);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  exercise_monitor({reinterpret_cast<const char*>(data), size});
  return 0;
}
