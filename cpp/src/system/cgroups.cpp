#include "system/cgroups.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <vector>

namespace dualfit::detail {
namespace {

/// Of the process's group and each above it, in version 2 and in version 1's tree of `controller`.
/// A container may see only the top one, under a path that is its host's.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  const std::string unified = root + "/sys/fs/cgroup", separate = unified + "/" + controller;
  std::vector<std::string> folders = {unified, separate};
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, names, path; std::getline(groups, id, ':') &&
                                    std::getline(groups, names, ':') &&
                                    std::getline(groups, path);) {
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos)
      continue;
    for (; path.size() > 1 && path[0] == '/'; path.erase(path.rfind('/')))
      folders.push_back((names.empty() ? unified : separate) + path);
  }
  return folders;
}

}  // namespace

double cgroup_cores(const std::string& root) {
  double least = HUGE_VAL;
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    double quota = 0, period = 0;
    if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
      std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
      std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least, quota / period);
  }
  return least;
}

double cgroup_bytes(const std::string& root) {
  double least = HUGE_VAL;
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (double bytes = 0; std::ifstream(folder + name) >> bytes) least = std::min(least, bytes);
    }
  }
  return least;
}

}  // namespace dualfit::detail
