#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>
#include <windows.h>

#include <cerrno>
#include <cmath>

#include "system/system.hpp"

namespace dualfit::detail::os {
namespace {

constexpr int kPlain = _O_BINARY | _O_NOINHERIT, kMode = _S_IREAD | _S_IWRITE;
constexpr unsigned kMostAtOnce = 1 << 30;

unsigned at_once(std::size_t bytes) {
  return bytes < kMostAtOnce ? static_cast<unsigned>(bytes) : kMostAtOnce;
}

}  // namespace

double usable_bytes() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : HUGE_VAL;
}

double core_quota() { return HUGE_VAL; }

void prefer_huge_pages(void*, std::size_t) {}

bool thread_pool_may_be_dead() { return false; }

// A new file gets its folder's permissions.
int open(const std::filesystem::path& path, Access access) {
  const int flags = access == Access::read    ? _O_RDONLY
                    : access == Access::write ? _O_WRONLY
                                              : _O_WRONLY | _O_CREAT | _O_EXCL;
  return _wopen(path.c_str(), flags | kPlain, kMode);
}

int duplicate(int file) { return _dup(file); }

int lock(const std::filesystem::path& folder) {
  const int file = _wsopen((folder / ".dualfit-lock").c_str(),
                           _O_WRONLY | _O_CREAT | _O_TEMPORARY | kPlain, _SH_DENYRW, kMode);
  if (file < 0 && _doserrno == ERROR_SHARING_VIOLATION) errno = EAGAIN;
  return file;
}

void close(int file) { _close(file); }

std::ptrdiff_t read(int file, char* out, std::size_t most) {
  return _read(file, out, at_once(most));
}

std::ptrdiff_t write(int file, const char* bytes, std::size_t most) {
  return _write(file, bytes, at_once(most));
}

bool sync(int file) { return _commit(file) == 0; }

std::optional<std::uint64_t> size(int file) {
  struct _stat64 about = {};
  if (_fstat64(file, &about) != 0 || (about.st_mode & _S_IFMT) != _S_IFREG) return std::nullopt;
  return about.st_size;
}

bool replace(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
    return true;
  errno = EACCES;  // the draft lies beside it, so the old file is in use or protected
  return false;
}

}  // namespace dualfit::detail::os
