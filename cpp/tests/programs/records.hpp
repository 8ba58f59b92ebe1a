// For programs that serve records from a plain CSV file. Include it in one source only: it replaces
// operator new, in order to count allocations.
#pragma once

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>
#include <sstream>
#include <string>
#include <vector>

#include "dualfit/dualfit.hpp"

inline std::atomic<std::size_t> allocations{0};

void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<std::size_t>(alignment), size) != 0)
    throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{16}); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }

/// No cell is quoted or empty.
struct Records {
  explicit Records(const std::string& path) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      std::vector<std::string>& cells = names.empty() ? names : rows.emplace_back();
      std::istringstream stream(line);
      for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
    }
    if (rows.empty()) throw std::runtime_error(path + " has no records");
  }

  bool numeric(std::size_t column) const {
    char* end = nullptr;
    std::strtod(rows[0][column].c_str(), &end);
    return *end == '\0';
  }

  std::vector<dualfit::Field> fields(std::size_t row) const {
    std::vector<dualfit::Field> record;
    for (const std::string& cell : rows[row])
      numeric(record.size()) ? record.emplace_back(std::stod(cell)) : record.emplace_back(cell);
    return record;
  }

  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;
};
