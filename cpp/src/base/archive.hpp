// Model files and messages between processes, as CBOR (RFC 8949). One `transfer` function for each
// type both writes and reads it, so the two cannot drift apart.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace dualfit::detail {

/// One place in a document.
class Archive {
 public:
  using Body = std::function<void(Archive&)>;
  enum class Kind { null, flag, natural, negative, real, text, numbers, list, record };

  /// Unless `complete`, optional fields that have their defaults are left out.
  static std::string write(const Body& body, bool complete = false);
  /// Takes any bytes, in memory and stack that are bounded by their number.
  static void read(std::string_view bytes, const Body& body);

  bool reading() const { return mode_ == Mode::read; }
  Kind kind() const;
  /// Throws an Error that names the field.
  [[noreturn]] void refuse(const char* problem) const;

  /// A reader refuses a field that `fields` does not ask for, since it could not honour it.
  template <class Fields>
  void record(const Fields& fields) {
    open(), fields(), close();
  }
  template <class T>
  void field(std::string_view name, T& value) {
    Archive place = at(name);
    transfer(place, value);
  }
  /// An enumerator or an index, by its name.
  template <class T>
  void field(std::string_view name, T& value, const std::vector<std::string>& names) {
    value = static_cast<T>(at(name).choice(static_cast<std::size_t>(value), names));
  }
  /// A field that may be absent. `absent` is part of the format, and never changes.
  template <class T>
  void optional(std::string_view name, T& value, std::common_type_t<T> absent = {}) {
    if (reading() && !has(name)) return void(value = std::move(absent));
    field(name, value);
    if (mode_ == Mode::write) drop_if(name, [&absent](Archive& a) { transfer(a, absent); });
  }

  /// Of a record.
  Archive at(std::string_view name);
  bool has(std::string_view name) const;
  std::vector<std::string> keys() const;
  /// Removes a field if it equals what `body` writes.
  void drop_if(std::string_view name, const Body& body);
  /// Of a list: a writer makes `count` items, and a reader says how many there are.
  std::size_t items(std::size_t count);
  Archive item(std::size_t i);

  /// For bool, std::int64_t, std::uint64_t, double and std::string.
  template <class T>
  void scalar(T& value);
  /// A typed array (RFC 8746) of std::uint8_t, std::uint32_t, float or double.
  template <class T>
  void numbers(std::vector<T>& values);
  /// Whether a reader is at such an array of T.
  template <class T>
  bool holds() const;

 private:
  enum class Mode { read, write, write_complete };
  struct Node;  // stands for nlohmann::json, which is slow to compile

  Archive(Node* node, Mode mode, std::string_view key) : node_(node), mode_(mode), key_(key) {}
  void open();
  void close();
  std::size_t choice(std::size_t index, const std::vector<std::string>& names);

  Node* node_;
  Mode mode_;
  std::string_view key_;
  std::set<const Node*> asked_;
};

inline void transfer(Archive& a, bool& value) { a.scalar(value); }
inline void transfer(Archive& a, double& value) { a.scalar(value); }
inline void transfer(Archive& a, std::string& value) { a.scalar(value); }
void transfer(Archive& a, int& value);

template <class T, class = std::enable_if_t<std::is_unsigned_v<T> && sizeof(T) == 8>>
void transfer(Archive& a, T& value) {
  std::uint64_t wide = value;
  a.scalar(wide);
  value = wide;
}

inline void transfer(Archive& a, std::vector<std::uint8_t>& values) { a.numbers(values); }
inline void transfer(Archive& a, std::vector<std::uint32_t>& values) { a.numbers(values); }
inline void transfer(Archive& a, std::vector<float>& values) { a.numbers(values); }
inline void transfer(Archive& a, std::vector<double>& values) { a.numbers(values); }

template <class T>
void transfer(Archive& a, std::vector<T>& items) {
  const std::size_t count = a.items(items.size());
  if (a.reading()) items.clear();
  for (std::size_t i = 0; i < count; ++i) {
    Archive item = a.item(i);
    transfer(item, a.reading() ? items.emplace_back() : items[i]);
  }
}

template <class T>
void transfer(Archive& a, std::optional<T>& value) {
  if (a.reading()) value = a.kind() == Archive::Kind::null ? std::nullopt : std::optional(T{});
  if (value) transfer(a, *value);
}

/// A fixed number of values, as a list.
template <class... Parts>
void transfer_all(Archive& a, Parts&... parts) {
  if (a.items(sizeof...(parts)) != sizeof...(parts)) a.refuse("has the wrong length");
  std::size_t i = 0;
  const auto one = [&](auto& part) {
    Archive item = a.item(i++);
    transfer(item, part);
  };
  (one(parts), ...);
}

template <class A, class B>
void transfer(Archive& a, std::pair<A, B>& pair) {
  transfer_all(a, pair.first, pair.second);
}

template <class T>
void transfer(Archive& a, std::map<std::string, T>& entries) {
  a.record([&] {
    for (const std::string& key : a.keys()) entries[key];
    for (auto& [key, value] : entries) {
      Archive place = a.at(key);
      transfer(place, value);
    }
  });
}

}  // namespace dualfit::detail
