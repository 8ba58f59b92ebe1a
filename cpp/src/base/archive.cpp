#include "base/archive.hpp"

#include <climits>
#include <cstring>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "typed arrays are copied as they lie");

constexpr unsigned char kOpenMap = 0xbf, kBreak = 0xff;
constexpr int kDeepest = 48;  // measures nest 32 deep; this keeps a reader's stack small
constexpr const char* kWrongType = "has the wrong type";

std::uint64_t big_endian(Archive& archive, std::uint64_t number, std::size_t size) {
  char buffer[8];
  for (std::size_t i = 0; i < size; ++i)
    buffer[i] = static_cast<char>(number >> 8 * (size - 1 - i));
  number = 0;
  for (char byte : archive.raw({buffer, size}, size))
    number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

std::string_view run(Archive& archive, Archive::Major major, std::string_view data) {
  return archive.raw(data, archive.head(major, data.size()));
}

template <class T>
void typed_array(Archive& archive, std::uint64_t tag, std::vector<T>& values) {
  if (archive.head(Archive::tag, tag) != tag) archive.refuse(kWrongType);
  const std::string_view data =
      run(archive, Archive::bytes,
          {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  if (!archive.reading() || data.empty()) return;
  if (data.size() % sizeof(T) != 0) archive.refuse("ends in the middle of a number");
  values.resize(data.size() / sizeof(T));
  std::memcpy(values.data(), data.data(), data.size());
}

}  // namespace

void Archive::refuse(const char* problem) const {
  fail("The field ", quote(key_), " ", problem, ".");
}

std::string_view Archive::raw(std::string_view data, std::uint64_t size) {
  if (out_) {
    out_->append(data);
    return data;
  }
  if (size > in_.size()) refuse("runs past the end");
  data = in_.substr(0, size);
  in_.remove_prefix(size);
  return data;
}

Archive::Major Archive::peek() const {
  if (in_.empty()) refuse("runs past the end");
  return static_cast<Major>(static_cast<unsigned char>(in_[0]) >> 5);
}

std::uint64_t Archive::head(Major major, std::uint64_t number) {
  // The low five bits hold a number below 24, or say that 1, 2, 4 or 8 bytes of it follow.
  const std::uint64_t wanted =
      number < 24 ? number : 24 + (number > 0xff) + (number > 0xffff) + (number > 0xffffffff);
  const std::uint64_t first = big_endian(*this, static_cast<unsigned>(major) << 5 | wanted, 1);
  const std::uint64_t low = first & 31;
  if (first >> 5 != static_cast<unsigned>(major) || low > 27) refuse(kWrongType);
  return low < 24 ? low : big_endian(*this, number, std::size_t{1} << (low - 24));
}

bool Archive::marker(unsigned char byte, bool present) {
  if (reading()) present = !in_.empty() && static_cast<unsigned char>(in_[0]) == byte;
  if (present) big_endian(*this, byte, 1);
  return present;
}

void Archive::open() {
  if (!marker(kOpenMap, true)) refuse(kWrongType);
  if (++depth_ > kDeepest) refuse("is nested too deeply");
}

void Archive::close() {
  if (!marker(kBreak, true)) refuse("should end its record");
  --depth_;
}

void Archive::key(const char* name) {
  key_ = name;
  if (run(*this, text, name) != name) refuse("is missing");
}

std::size_t Archive::choice(std::size_t index, std::initializer_list<const char*> names) {
  const std::string_view found = run(*this, text, reading() ? "" : names.begin()[index]);
  for (index = 0; index < names.size(); ++index) {
    if (found == names.begin()[index]) return index;
  }
  refuse("has an unknown value");
}

void transfer(Archive& archive, bool& value) {
  value = archive.marker(kCborTrue, value);
  if (!value && !archive.marker(kCborFalse, true)) archive.refuse(kWrongType);
}

void transfer(Archive& archive, int& value) {
  const bool below = archive.reading() ? archive.peek() == Archive::negative : value < 0;
  const std::uint64_t size = archive.head(below ? Archive::negative : Archive::positive,
                                          static_cast<unsigned>(below ? ~value : value));
  if (size > INT_MAX) archive.refuse("is too large");
  value = below ? ~static_cast<int>(size) : static_cast<int>(size);
}

void transfer(Archive& archive, double& value) {
  if (!archive.marker(kCborDouble, true)) archive.refuse(kWrongType);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = big_endian(archive, bits, sizeof bits);
  std::memcpy(&value, &bits, sizeof bits);
}

void transfer(Archive& archive, std::string& value) {
  const std::string_view found = run(archive, Archive::text, value);
  if (archive.reading()) value = found;
}

void transfer(Archive& a, std::vector<std::uint8_t>& values) { typed_array(a, 64, values); }
void transfer(Archive& a, std::vector<std::uint32_t>& values) { typed_array(a, 70, values); }
void transfer(Archive& a, std::vector<float>& values) { typed_array(a, 85, values); }
void transfer(Archive& a, std::vector<double>& values) { typed_array(a, 86, values); }

void transfer(Archive& archive, std::pair<double, double>& range) {
  if (archive.head(Archive::array, 2) != 2) archive.refuse("should hold two numbers");
  transfer(archive, range.first);
  transfer(archive, range.second);
}

void transfer(Archive& archive, std::map<std::string, std::string>& entries) {
  const std::uint64_t count = archive.head(Archive::map, entries.size());
  for (const auto& [name, value] : entries) {
    run(archive, Archive::text, name);
    run(archive, Archive::text, value);
  }
  for (std::uint64_t i = 0; archive.reading() && i < count; ++i) {
    transfer(archive, entries[std::string(run(archive, Archive::text, ""))]);
  }
}

}  // namespace dualfit::detail
