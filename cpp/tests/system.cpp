#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "io/disk.hpp"
#include "support.hpp"
#include "system/cgroups.hpp"

namespace {

/// A folder that stands in for the root of the file system.
struct FakeRoot {
  ~FakeRoot() { std::filesystem::remove_all(path); }
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path + name).parent_path());
    std::ofstream(path + name) << text << "\n";
  }
  std::string path = "root-" + std::to_string(std::random_device()());
};

}  // namespace

TEST_CASE("the limits are the least of the process's control group and those above it") {
  const FakeRoot root;
  CHECK(std::isinf(dl::detail::cgroup_cores(root.path)));
  CHECK(std::isinf(dl::detail::cgroup_bytes(root.path)));
  SUBCASE("version 2") {
    root.write("/proc/self/cgroup", "0::/slurm/job_7/step");
    root.write("/sys/fs/cgroup/slurm/cpu.max", "800000 100000");
    root.write("/sys/fs/cgroup/slurm/job_7/cpu.max", "250000 100000");
    root.write("/sys/fs/cgroup/slurm/job_7/memory.max", "max");
    root.write("/sys/fs/cgroup/slurm/job_7/step/cpu.max", "max 100000");
    root.write("/sys/fs/cgroup/slurm/job_7/step/memory.max", "4096");
    root.write("/sys/fs/cgroup/slurm/other/memory.max", "1");
  }
  SUBCASE("version 1") {
    root.write("/proc/self/cgroup", "5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/job");
    root.write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
    for (const std::string group : {"job", "other"}) {
      root.write("/sys/fs/cgroup/cpu/" + group + "/cpu.cfs_quota_us", group == "job" ? "250" : "1");
      root.write("/sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "100");
    }
    root.write("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4096");
    root.write("/sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712");
  }
  SUBCASE("a container, which sees its own group as the top") {
    root.write("/proc/self/cgroup", "0::/docker/1f2e");
    root.write("/sys/fs/cgroup/cpu.max", "250000 100000");
    root.write("/sys/fs/cgroup/memory.max", "4096");
  }
  CHECK(dl::detail::cgroup_cores(root.path) == 2.5);
  CHECK(dl::detail::cgroup_bytes(root.path) == 4096);
}

TEST_CASE("numbers are written as Python writes them, and read back") {
  using dl::detail::number_text;
  using dl::detail::parse_number;
  const std::pair<double, std::string> known[] = {{0, "0"},
                                                  {-1500, "-1500"},
                                                  {0.1 + 0.2, "0.30000000000000004"},
                                                  {1.25e-4, "0.000125"},
                                                  {-1e-5, "-1e-05"},
                                                  {1e16, "1e+16"},
                                                  {1e23, "1e+23"},
                                                  {0x1p-44, "5.684341886080802e-14"},
                                                  {5e-324, "5e-324"}};
  for (const auto& [number, text] : known) {
    CHECK(number_text(number) == text);
    CHECK(parse_number(text) == std::optional(number));
  }
  std::mt19937_64 engine(0);
  for (int trial = 0; trial < 500; ++trial) {
    const std::uint64_t bits = engine();
    double number = 0;
    std::memcpy(&number, &bits, sizeof number);
    if (std::isfinite(number)) CHECK(parse_number(number_text(number)) == std::optional(number));
  }
  CHECK(parse_number(" +.5E+1 ") == std::optional(5.0));
  for (const char* wrong : {"", ".", "1e", "1e+-2", "1,5", "0x10", "inf", "nan", "1e999", "1e-999"})
    CHECK_FALSE(parse_number(wrong));
}

TEST_CASE("a file is replaced whole or not at all, under a name that is not ASCII") {
  const FakeRoot root;
  root.write("/other", "");
  const std::string path = root.path + "/mod\xc3\xa8le", bytes("a\r\n\x1a\n\0z", 7);
  for (const std::string& text : {std::string("first"), bytes}) {
    dl::detail::Replacement file(path);
    file.write(text), file.commit();
  }
  dl::detail::Replacement(path).write("dropped");
  std::string found;
  dl::detail::File(path).read(found, 100);
  CHECK(found == bytes);
  CHECK(std::distance(std::filesystem::directory_iterator(root.path), {}) == 2);

  auto lock = dl::detail::try_lock(root.path);
  CHECK(!!lock);
  CHECK(!dl::detail::try_lock(root.path));
  lock.reset();
  CHECK(!!dl::detail::try_lock(root.path));
}
