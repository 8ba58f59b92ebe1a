#include "io/disk.hpp"

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kChunk = 1 << 20;
constexpr int kMostLinks = 40;

void check(bool succeeded, const std::string& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

fs::path path_of(const std::string& path) {
  if (path.find('\0') != std::string::npos) fail("The path ", quote(path), " has a NUL in it.");
  return fs::u8path(path);
}

/// The descriptor that a path such as /dev/fd/1 names.
std::optional<double> descriptor_at(const fs::path& path) {
  std::error_code unreadable;
  if (!equivalent(path.parent_path(), "/dev/fd", unreadable)) return {};
  return parse_number(path.filename().u8string());
}

/// A symbolic link keeps pointing at the result, even if that does not exist yet.
fs::path followed(fs::path path) {
  std::error_code unreadable;
  for (int links = 0; links < kMostLinks && !descriptor_at(path) && is_symlink(path, unreadable);
       ++links)
    path = path.parent_path() / read_symlink(path);
  return path;
}

}  // namespace

File::File(const std::string& path) : File(path, os::open(path_of(path), os::Access::read)) {}

File::File(const std::string& path, int descriptor)
    : descriptor_((check(descriptor >= 0, path), descriptor)), path_(path) {}

void File::read(std::string& out, std::uint64_t size) {
  for (std::size_t had = out.size(); had < size; had = out.size()) {
    out.resize(had + std::min<std::uint64_t>(kChunk, size - had));
    const std::ptrdiff_t count = os::read(descriptor_, &out[had], out.size() - had);
    check(count >= 0 || errno == EINTR, path_);
    out.resize(had + std::max<std::ptrdiff_t>(count, 0));
    if (count == 0) return;
  }
}

std::unique_ptr<File> try_lock(const std::string& folder) {
  const int descriptor = os::lock(path_of(folder));
  return descriptor < 0 && errno == EAGAIN ? nullptr : std::make_unique<File>(folder, descriptor);
}

Replacement::Replacement(const std::string& path) : path_(path) {
  std::error_code ignored;
  const fs::path named = path_of(path), target = followed(named);
  const fs::file_status old = status(named, ignored);
  // What the shell opened, perhaps to append to, is written where the shell left off.
  if (const auto given = descriptor_at(target); given && exists(old)) {
    file_ = std::make_unique<File>(path, os::duplicate(static_cast<int>(*given)));
    return;
  }
  // A device or a pipe must be written to, never replaced; a directory fails here.
  if (exists(old) && !is_regular_file(old)) {
    file_ = std::make_unique<File>(path, os::open(named, os::Access::write));
    return;
  }
  std::random_device random;
  target_ = target;
  draft_ = target.parent_path() / concat(".dualfit-", random(), random(), ".tmp");
  file_ = std::make_unique<File>(
      path, os::open(draft_, exists(old) ? os::Access::create_own : os::Access::create));
  // Some file systems have no modes.
  if (exists(old)) permissions(draft_, old.permissions() & fs::perms::all, ignored);
}

void Replacement::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::ptrdiff_t count = os::write(descriptor(), bytes.data(), bytes.size());
    check(count >= 0 || errno == EINTR, path_);
    bytes.remove_prefix(std::max<std::ptrdiff_t>(count, 0));
  }
}

void Replacement::commit() {
  if (draft_.empty()) return;
  check(os::sync(descriptor()), path_);
  file_.reset();  // Windows moves no open file
  check(os::replace(draft_, target_), path_);
  draft_.clear();
}

void Replacement::discard() {
  file_.reset();
  if (std::error_code ignored; !draft_.empty()) remove(draft_, ignored);
  draft_.clear();
}

}  // namespace dualfit::detail
