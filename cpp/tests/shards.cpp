// A transport of the user's own: here the processes are threads.
#include <condition_variable>
#include <cstring>
#include <future>
#include <mutex>

#include "support.hpp"

namespace {

class Meeting {
 public:
  explicit Meeting(std::size_t size) : arriving_(size) {}

  std::vector<std::string> exchange(std::size_t rank, const std::string& message) {
    std::unique_lock<std::mutex> lock(mutex_);
    arriving_[rank] = message;
    const std::size_t round = arrivals_++ / arriving_.size();
    if (arrivals_ % arriving_.size() == 0) complete_ = arriving_, changed_.notify_all();
    changed_.wait(lock, [&] { return arrivals_ / arriving_.size() > round; });
    return complete_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> arriving_, complete_;
  std::size_t arrivals_ = 0;
};

struct Seat : dl::Transport {
  Seat(Meeting& joined, std::size_t number) : meeting(joined), place(number) {}

  std::size_t rank() const override { return place; }
  std::vector<std::string> gather(const std::string& message) override {
    return meeting.exchange(place, message);
  }
  void sum(double* values, std::size_t count) override {
    const auto parts = gather({reinterpret_cast<const char*>(values), count * sizeof(double)});
    std::fill_n(values, count, 0.0);
    for (const std::string& part : parts) {
      for (std::size_t i = 0; i < count; ++i) {
        double value = 0;
        std::memcpy(&value, &part[i * sizeof value], sizeof value);
        values[i] += value;
      }
    }
  }

  Meeting& meeting;
  std::size_t place;
};

/// What `action` gives on each shard of the rows, which `edges` cut.
template <class Action>
auto on_shards(const dl::Dataset& whole, const std::vector<std::size_t>& edges,
               const Action& action) {
  Meeting meeting(edges.size() - 1);
  const auto run = [&](std::size_t rank) {
    const auto first = static_cast<std::ptrdiff_t>(edges[rank]);
    dl::Dataset part = whole;
    part.table.rows = edges[rank + 1] - edges[rank];
    part.targets += first;
    for (dl::Column& column : part.table.columns) {
      if (column.codes) {
        column.codes += first;
      } else {
        column.values = column.values + first;
      }
    }
    Seat seat(meeting, rank);
    part.shard.transport = &seat;
    return action(part);
  };
  std::vector<std::future<decltype(run(0))>> running;
  for (std::size_t rank = 0; rank + 1 < edges.size(); ++rank)
    running.push_back(std::async(std::launch::async, run, rank));
  std::vector<decltype(run(0))> results;
  for (auto& each : running) results.push_back(each.get());
  return results;
}

const std::vector<std::size_t> kUneven = {0, 0, 1, 220, 300};

}  // namespace

TEST_CASE("shards, one of them empty, reach the optimum of the whole") {
  const People people;
  for (const dl::Architecture& kind : {architectures()[0], architectures()[1]}) {
    const auto specification = specify(kind, {dl::log_loss().label("b") <= 0.2});
    const dl::Model whole = train(specification, people.data());
    REQUIRE(whole.result().lines[0].multiplier > 0.01);
    for (const dl::Model& model : on_shards(people.data(), kUneven, [&](const dl::Dataset& part) {
           return train(specification, part);
         })) {
      CHECK(model.result().status == dl::Status::optimal);
      CHECK(std::abs(model.result().objective - whole.result().objective) < 1e-9);
    }
  }
}

TEST_CASE("shards end with one and the same network, whose result is true of the whole") {
  const People people;
  const auto specification = specify(dl::MLP{{6}}, {dl::recall() >= 0.95});
  const auto models = on_shards(
      people.data(), kUneven, [&](const dl::Dataset& part) { return train(specification, part); });
  for (const dl::Model& model : models) {
    CHECK(scores_of(model, people.table) == scores_of(models[0], people.table));
    CHECK(model.result().lines[0].value == model.evaluate(people.data()).lines[0].value);
  }
}

TEST_CASE("shards that are given different arguments all throw") {
  const People people;
  for (const bool threw : on_shards(people.data(), {0, 150, 300}, [](const dl::Dataset& part) {
         try {
           train(specify(dl::Linear{1e-4, part.shard.transport->rank() == 0}), part);
         } catch (const std::runtime_error&) {
           return true;
         }
         return false;
       })) {
    CHECK(threw);
  }
}
