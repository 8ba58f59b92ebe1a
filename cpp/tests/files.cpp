#include <filesystem>
#include <fstream>
#include <iterator>

#include "exercise.hpp"
#include "support.hpp"
#include "watching.hpp"

namespace {

constexpr std::size_t kHeader = 24;

std::vector<std::string> fixture_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(FIXTURES)) {
    if (entry.path().extension() != ".dualfit") continue;
    std::ifstream file(entry.path(), std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  REQUIRE(files.size() >= 3);
  return files;
}

}  // namespace

TEST_CASE("a model goes through a file with its metadata") {
  const People people(60);
  const dl::Metadata metadata = {{"owner", "risk team"}, {"", std::string("a\0b", 3)}};
  const dl::Model model = train(specify(dl::Linear{}), people.data()).with_metadata(metadata);
  const std::string path = "saved-" + std::to_string(std::random_device()()) + ".dualfit";
  model.save(path);
  const dl::Model loaded = dl::Model::load(path);
  std::filesystem::remove(path);
  CHECK(loaded.metadata() == metadata);
  CHECK(loaded.to_bytes() == model.to_bytes());
  CHECK_THROWS_AS(dl::Model::load(path), std::system_error);
  CHECK_THROWS_AS(model.save(path + "/within"), std::system_error);
}

TEST_CASE("every truncation and every altered byte is refused") {
  const People people(60);
  const std::string file = train(specify(dl::Linear{}), people.data()).to_bytes();
  std::size_t accepted = 0;
  for (std::size_t place = 0; place < file.size(); ++place) {
    std::string altered = file;
    altered[place] = static_cast<char>(altered[place] ^ 1 << place % 8);
    accepted += refusal([&] { dl::Model::from_bytes(altered); }).empty();
    accepted += refusal([&] { dl::Model::from_bytes(file.substr(0, place)); }).empty();
  }
  CHECK(accepted == 0);
}

TEST_CASE("contents that are altered behind a valid checksum do no harm") {
  std::mt19937 engine(0);
  int loaded = 0, refused = 0;
  for (const std::string& file : fixture_files()) {
    const std::string contents = file.substr(kHeader);
    CHECK(exercise(contents));
    for (int trial = 0; trial < 40; ++trial) {
      CHECK_FALSE(exercise(contents.substr(0, engine() % contents.size())));
      std::string altered = contents;
      altered[engine() % altered.size()] = static_cast<char>(engine());
      ++(exercise(altered) ? loaded : refused);
    }
  }
  CHECK(loaded > 0);
  CHECK(refused > 0);
}

TEST_CASE("a monitor's state that is altered does no harm") {
  std::mt19937 engine(0);
  const std::string state = monitor_state(2);
  CHECK(exercise_monitor(state));
  int accepted = 0, refused = 0;
  for (int trial = 0; trial < 100; ++trial) {
    CHECK_FALSE(exercise_monitor(state.substr(0, engine() % state.size())));
    std::string altered = state;
    altered[engine() % altered.size()] = static_cast<char>(engine());
    ++(exercise_monitor(altered) ? accepted : refused);
  }
  CHECK(accepted > 0);
  CHECK(refused > 0);
}
