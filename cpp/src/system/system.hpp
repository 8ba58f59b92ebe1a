// All that the library asks of an operating system. posix.cpp and windows.cpp each supply it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace dualfit::detail::os {

/// What this process may use, under any limit of its own or of its container.
double usable_bytes();
/// A limit that OpenMP does not see, or infinity.
double core_quota();
void prefer_huge_pages(void* memory, std::size_t bytes);
/// GCC's OpenMP keeps a pool for each thread that has opened a region. A forked child inherits the
/// pool without its threads, and would wait for them for ever.
bool thread_pool_may_be_dead();

// Files are the C library's descriptors. A failure is negative or false, and sets errno.

enum class Access {
  read,
  write,       ///< to one that exists
  create,      ///< one that does not
  create_own,  ///< likewise, for no other user to read
};
int open(const std::filesystem::path& path, Access access);
int duplicate(int file);
/// Opens a file whose holder has the folder to itself. While another has, errno is EAGAIN.
int lock(const std::filesystem::path& folder);
void close(int file);

std::ptrdiff_t read(int file, char* out, std::size_t most);
std::ptrdiff_t write(int file, const char* bytes, std::size_t most);
/// Returns once what was written is on the disk.
bool sync(int file);
/// None for a pipe or a device.
std::optional<std::uint64_t> size(int file);
/// Puts a file in the place of another, if there is one, in one step.
bool replace(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace dualfit::detail::os
