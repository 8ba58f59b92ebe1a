#include "watching.hpp"

#include <stdexcept>

#include "dualfit/dualfit.hpp"

namespace {

dualfit::Monitor new_monitor() {
  using namespace dualfit;
  return Monitor({recall().by("region") >= 0.8, equalized_odds("region") <= 0.1,
                  ratio(positive_rate(), "region") >= 0.8, precision() >= 0.7,
                  brier().where("age", between(18, 40)) <= 0.2, calibration() <= 0.1});
}

/// Each batch brings a new region.
void add_batch(dualfit::Monitor& monitor, int number) {
  constexpr std::size_t kRows = 8;
  static const double ages[kRows] = {20, 30, 50, 60, 25, 35, 45, 55},
                      targets[kRows] = {0, 1, 0, 1, 0, 1, 1, 0},
                      probabilities[2 * kRows] = {0.9, 0.1, 0.1, 0.9, 0.4, 0.6, 0.6, 0.4,
                                                  0.7, 0.3, 0.2, 0.8, 0.3, 0.7, 0.8, 0.2};
  static const std::int32_t regions[kRows] = {0, 0, 0, 0, 1, 1, 1, 1};
  dualfit::Table table(kRows);
  table.add_numbers("age", ages);
  table.add_text("region", regions, {"north", "south " + std::to_string(number)});
  dualfit::Task task;
  task.classes = {"no", "yes"};
  monitor.update(task, {table, targets}, {nullptr, probabilities}, {1});
}

}  // namespace

std::string monitor_state(int batches) {
  dualfit::Monitor monitor = new_monitor();
  for (int number = 0; number < batches; ++number) add_batch(monitor, number);
  return monitor.to_bytes();
}

bool exercise_monitor(std::string_view state) {
  dualfit::Monitor monitor = new_monitor(), copy = new_monitor();
  try {
    monitor.restore(state);
  } catch (const dualfit::Error&) {
    return false;
  }
  const std::string saved = monitor.to_bytes();
  copy.restore(saved);
  if (copy.to_bytes() != saved) throw std::logic_error("a state changed on its way through bytes");
  try {
    add_batch(monitor, 0);
  } catch (const dualfit::Error&) {
    // The state may well be of other classes or columns.
    if (monitor.to_bytes() != saved) throw std::logic_error("a refused batch changed the state");
  }
  return true;
}
