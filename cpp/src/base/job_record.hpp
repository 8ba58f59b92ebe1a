// For the benchmark program: what a one-thread run could have shared among more threads.
#pragma once

#include <cstddef>
#include <vector>

namespace dualfit::detail {

struct JobRecord {
  std::size_t tasks;
  double seconds;
};

constexpr int kRecordedThreads = 64;

/// Lists each job that this thread hands to a team of one, until it is called with null. Meanwhile
/// work is cut as for kRecordedThreads.
void record_jobs(std::vector<JobRecord>* records);

}  // namespace dualfit::detail
