// Files. A path is UTF-8 on Windows. Every failure is a std::system_error that names the path.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "system/system.hpp"

namespace dualfit::detail {

class File {
 public:
  /// Opens for reading.
  explicit File(const std::string& path);
  /// Owns a descriptor, or throws what errno says if there is none.
  File(const std::string& path, int descriptor);
  File(const File&) = delete;
  ~File() { os::close(descriptor_); }

  /// None for a pipe or a device.
  std::optional<std::uint64_t> size() const { return os::size(descriptor_); }
  /// Reads on until `out` has `size` bytes or the file ends. It grows only as bytes arrive.
  void read(std::string& out, std::uint64_t size);

 private:
  friend class Replacement;

  const int descriptor_;
  const std::string path_;  // as the caller knows it
};

/// Nobody else can lock the folder while the result lives. Null if somebody has.
std::unique_ptr<File> try_lock(const std::string& folder);

/// Whatever goes wrong, the file at `path` is either the old one or the new one, whole.
class Replacement {
 public:
  explicit Replacement(const std::string& path);
  ~Replacement() { discard(); }

  int descriptor() const { return file_ ? file_->descriptor_ : -1; }
  void write(std::string_view bytes);
  /// Closes what was written, and puts it in the old file's place.
  void commit();
  /// Closes the file, and removes it unless it was committed.
  void discard();

 private:
  std::string path_;
  std::unique_ptr<File> file_;
  std::filesystem::path draft_, target_;  // empty where `path` itself is written to
};

}  // namespace dualfit::detail
