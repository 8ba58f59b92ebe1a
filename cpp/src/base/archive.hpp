// The part of CBOR (RFC 8949) that model files and messages between processes use. One `transfer`
// function for each type both writes and reads it, so the two cannot drift apart.
//
// A reader allocates only for bytes that it has seen, never for a length that the input claims.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace dualfit::detail {

class Archive {
 public:
  /// CBOR's major types.
  enum Major { positive, negative, bytes, text, array, map, tag, simple };

  /// Appends to `out`.
  explicit Archive(std::string* out) : out_(out) {}
  explicit Archive(std::string_view in) : in_(in) {}

  bool reading() const { return !out_; }
  bool finished() const { return in_.empty(); }
  /// Throws an Error that names the last field.
  [[noreturn]] void refuse(const char* problem) const;

  /// A record is a map of indefinite length, with its keys in a fixed order.
  template <class Fields>
  void record(const Fields& fields) {
    open();
    fields();
    close();
  }
  template <class T>
  void field(const char* name, T& value) {
    key(name);
    transfer(*this, value);
  }
  /// An enumerator or an index, by its name.
  template <class T>
  void field(const char* name, T& value, std::initializer_list<const char*> names) {
    key(name);
    value = static_cast<T>(choice(static_cast<std::size_t>(value), names));
  }

  // A writer writes its argument and returns it. A reader returns what it finds.
  std::uint64_t head(Major major, std::uint64_t number);
  std::string_view raw(std::string_view data, std::uint64_t size);
  /// Whether this one-byte item is there. A reader leaves any other item unread.
  bool marker(unsigned char byte, bool present);
  /// The major type of a reader's next item.
  Major peek() const;

 private:
  void open();
  void close();
  void key(const char* name);
  std::size_t choice(std::size_t index, std::initializer_list<const char*> names);

  std::string* out_ = nullptr;
  std::string_view in_;
  const char* key_ = "";
  int depth_ = 0;
};

constexpr unsigned char kCborFalse = 0xf4, kCborTrue = 0xf5, kCborNull = 0xf6, kCborDouble = 0xfb;

void transfer(Archive& archive, bool& value);
void transfer(Archive& archive, int& value);
void transfer(Archive& archive, double& value);
void transfer(Archive& archive, std::string& value);

// Typed arrays (RFC 8746), little-endian.
void transfer(Archive& archive, std::vector<std::uint8_t>& values);
void transfer(Archive& archive, std::vector<std::uint32_t>& values);
void transfer(Archive& archive, std::vector<float>& values);
void transfer(Archive& archive, std::vector<double>& values);

template <class T, class = std::enable_if_t<std::is_unsigned_v<T> && sizeof(T) == 8>>
void transfer(Archive& archive, T& value) {
  value = archive.head(Archive::positive, value);
}

template <class T>
void transfer(Archive& archive, std::vector<T>& items) {
  const std::uint64_t count = archive.head(Archive::array, items.size());
  for (std::uint64_t i = 0; i < count; ++i)
    transfer(archive, archive.reading() ? items.emplace_back() : items[i]);
}

template <class T>
void transfer(Archive& archive, std::optional<T>& value) {
  if (!archive.marker(kCborNull, !value)) transfer(archive, value ? *value : value.emplace());
}

void transfer(Archive& archive, std::pair<double, double>& range);
void transfer(Archive& archive, std::map<std::string, std::string>& entries);

}  // namespace dualfit::detail
