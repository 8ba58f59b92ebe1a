// Files. Every failure is a std::system_error that names the path.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace dualfit::detail {

class File {
 public:
  /// Opens for reading.
  explicit File(const std::string& path);
  /// Opens `opened`, and names `path` in errors.
  File(const std::string& path, const std::string& opened, int flags, unsigned mode);
  File(const File&) = delete;
  ~File();

  /// None for a pipe or a device.
  std::optional<std::uint64_t> size() const;
  /// Reads on until `out` has `size` bytes or the file ends. It grows only as bytes arrive.
  void read(std::string& out, std::uint64_t size);

 private:
  friend class Replacement;
  File(const std::string& path, int descriptor);
  void check(bool succeeded) const;

  std::string path_;  // as the caller knows it
  int descriptor_;
};

/// Whatever goes wrong, the file at `path` is either the old one or the new one, whole.
class Replacement {
 public:
  explicit Replacement(const std::string& path);
  ~Replacement() { discard(); }

  int descriptor() const { return file_->descriptor_; }
  void write(std::string_view bytes);
  /// Puts what was written in the old file's place.
  void commit();
  /// Closes the file, and removes it unless it was committed.
  void discard();

 private:
  std::unique_ptr<File> file_;
  std::string draft_, target_;  // empty where `path` itself is written to
};

}  // namespace dualfit::detail
