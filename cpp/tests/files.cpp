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

/// Each is read as it is, refused when cut short, and sometimes one and sometimes the other when a
/// byte changes.
void check_altered(const std::vector<std::string>& originals, int trials,
                   bool (*reads)(std::string_view)) {
  std::mt19937 engine(0);
  int accepted = 0, refused = 0;
  for (const std::string& bytes : originals) {
    CHECK(reads(bytes));
    for (int trial = 0; trial < trials; ++trial) {
      CHECK_FALSE(reads(bytes.substr(0, engine() % bytes.size())));
      std::string altered = bytes;
      altered[engine() % altered.size()] = static_cast<char>(engine());
      ++(reads(altered) ? accepted : refused);
    }
  }
  CHECK(accepted > 0);
  CHECK(refused > 0);
}

TEST_CASE("contents that are altered behind a valid checksum do no harm") {
  std::vector<std::string> contents;
  for (const std::string& file : fixture_files()) contents.push_back(file.substr(kHeader));
  check_altered(contents, 40, exercise);
}

TEST_CASE("a monitor's state that is altered does no harm") {
  check_altered({monitor_state(2)}, 100, exercise_monitor);
}
