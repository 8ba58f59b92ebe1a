// Files. Every failure is a std::system_error that names the path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dualfit::detail {

class File {
 public:
  /// Opens for reading.
  explicit File(const std::string& path);
  File(const File&) = delete;
  ~File();

  /// None for a pipe or a device.
  std::optional<std::uint64_t> size() const;
  /// Reads on until `out` has `size` bytes or the file ends. It grows only as bytes arrive.
  void read(std::string& out, std::uint64_t size);

  /// Whatever goes wrong, the file at `path` is either the old one or the new one, whole.
  static void replace(const std::string& path, std::string_view bytes);

 private:
  File(const std::string& path, const std::string& opened, int flags, unsigned mode);
  void write(std::string_view bytes);
  void check(bool succeeded) const;

  std::string path_;  // as the caller knows it
  int descriptor_;
};

}  // namespace dualfit::detail
