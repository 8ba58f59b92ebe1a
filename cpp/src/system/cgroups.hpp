// The limits that Linux's control groups set on this process.
#pragma once

#include <string>

namespace dualfit::detail {

/// The least limit of the process's own group and of those above it, or infinity. `root` stands in
/// front of /proc and /sys.
double cgroup_cores(const std::string& root = "");
double cgroup_bytes(const std::string& root = "");

}  // namespace dualfit::detail
