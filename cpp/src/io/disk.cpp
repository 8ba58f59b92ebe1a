#include "io/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

constexpr std::uint64_t kChunk = 1 << 20;
constexpr int kMostLinks = 40;

/// The descriptor that a path such as /dev/fd/1 names.
std::optional<double> descriptor_at(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!equivalent(path.parent_path(), "/dev/fd", unreadable)) return {};
  return parse_number(path.filename().string());
}

/// A symbolic link keeps pointing at the result, even if that does not exist yet.
std::filesystem::path followed(std::filesystem::path path) {
  std::error_code unreadable;
  for (int links = 0; links < kMostLinks && !descriptor_at(path) && is_symlink(path, unreadable);
       ++links)
    path = path.parent_path() / read_symlink(path);
  return path;
}

}  // namespace

File::File(const std::string& path) : File(path, path, O_RDONLY, 0) {}

File::File(const std::string& path, const std::string& opened, int flags, unsigned mode)
    : path_(path) {
  if (path.find('\0') != std::string::npos) fail("The path ", quote(path), " has a NUL in it.");
  descriptor_ = ::open(opened.c_str(), flags | O_CLOEXEC, mode);
  check(descriptor_ >= 0);
}

File::File(const std::string& path, int descriptor) : path_(path), descriptor_(descriptor) {
  check(descriptor_ >= 0);
}

File::~File() { ::close(descriptor_); }

void File::check(bool succeeded) const {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path_);
}

std::optional<std::uint64_t> File::size() const {
  struct stat about = {};
  check(::fstat(descriptor_, &about) == 0);
  if (!S_ISREG(about.st_mode)) return std::nullopt;
  return about.st_size;
}

void File::read(std::string& out, std::uint64_t size) {
  for (std::size_t had = out.size(); had < size; had = out.size()) {
    out.resize(had + std::min(kChunk, size - had));
    const ssize_t count = ::read(descriptor_, &out[had], out.size() - had);
    check(count >= 0 || errno == EINTR);
    out.resize(had + std::max<ssize_t>(count, 0));
    if (count == 0) return;
  }
}

Replacement::Replacement(const std::string& path) {
  struct stat old = {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  const std::filesystem::path target = followed(path);
  // What the shell opened, perhaps to append to, is written where the shell left off.
  if (const auto given = descriptor_at(target); given && exists) {
    file_.reset(new File(path, ::fcntl(static_cast<int>(*given), F_DUPFD_CLOEXEC, 0)));
    return;
  }
  // A device or a pipe must be written to, never replaced; a directory fails here.
  if (exists && !S_ISREG(old.st_mode)) {
    file_ = std::make_unique<File>(path, path, O_WRONLY, 0);
    return;
  }
  std::random_device random;
  target_ = target;
  draft_ = target.parent_path() / concat(".dualfit-", random(), random(), ".tmp");
  file_ = std::make_unique<File>(path, draft_, O_WRONLY | O_CREAT | O_EXCL, exists ? 0600 : 0666);
  if (exists) ::fchmod(descriptor(), old.st_mode & 0777);  // some file systems have no modes
}

void Replacement::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor(), bytes.data(), bytes.size());
    file_->check(count >= 0 || errno == EINTR);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void Replacement::commit() {
  if (draft_.empty()) return;
  file_->check(::fsync(descriptor()) == 0);
  file_->check(::rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
}

void Replacement::discard() {
  file_.reset();
  if (!draft_.empty()) ::unlink(draft_.c_str());
  draft_.clear();
}

}  // namespace dualfit::detail
