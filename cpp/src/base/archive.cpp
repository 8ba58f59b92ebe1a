#include "base/archive.hpp"

#include <climits>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

using Json = nlohmann::json;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "typed arrays are copied as they lie");

constexpr std::size_t kDeepest = 96;  // measures nest 32 deep, each a record in a list
constexpr const char* kWrongType = "has the wrong type";

template <class T>
constexpr std::uint64_t kTag = sizeof(T) == 1   ? 64
                               : sizeof(T) == 8 ? 86
                               : T(0.5) > 0     ? 85
                                                : 70;

Json& json(void* node) { return *static_cast<Json*>(node); }

/// The parser recurses without limit, and reserves what a list claims. This walks the items' heads
/// first, and refuses deep nesting and any length that the bytes cannot hold.
void check_extent(std::string_view in) {
  enum Major { bytes = 2, text, list, map, tag };
  constexpr std::uint64_t kUntilBreak = UINT64_MAX;
  const auto take = [&in](std::uint64_t count) {
    if (count > in.size()) fail("A field runs past the end.");
    return std::exchange(in, in.substr(count)).substr(0, count);
  };
  for (std::vector<std::uint64_t> open = {1}; !open.empty();) {
    const auto head = static_cast<unsigned char>(take(1)[0]);
    const int major = head >> 5, low = head & 31;
    std::uint64_t number = low < 24 ? low : 0;
    for (char byte : take(low >= 24 && low < 28 ? 1 << (low - 24) : 0))
      number = number << 8 | static_cast<unsigned char>(byte);
    if (head == 0xff && open.back() == kUntilBreak) open.back() = 1;
    if (open.back() != kUntilBreak) --open.back();
    if (major >= bytes && major <= tag) {
      if (major != tag && number > in.size()) fail("A field runs past the end.");
      const std::uint64_t within = major == tag ? 1 : major < list ? 0 : number * (major - text);
      open.push_back(low == 31 ? kUntilBreak : within);
      take(major < list ? number : 0);
    }
    if (open.size() > kDeepest) fail("Its fields are nested too deeply.");
    while (!open.empty() && open.back() == 0) open.pop_back();
  }
  if (!in.empty()) fail("Bytes follow the field that should be the last.");
}

}  // namespace

std::string Archive::write(const Body& body, bool complete) {
  Json root;
  Archive archive(reinterpret_cast<Node*>(&root), complete ? Mode::write_complete : Mode::write,
                  "");
  body(archive);
  std::string bytes;
  Json::to_cbor(root, bytes);
  return bytes;
}

void Archive::read(std::string_view bytes, const Body& body) {
  check_extent(bytes);
  Json root = Json::from_cbor(bytes, true, false, Json::cbor_tag_handler_t::store);
  if (root.is_discarded()) fail("Its contents are not CBOR.");
  Archive archive(reinterpret_cast<Node*>(&root), Mode::read, "contents");
  body(archive);
}

Archive::Kind Archive::kind() const {
  const Json& x = json(node_);
  if (x.is_number_integer()) return x.is_number_unsigned() ? Kind::natural : Kind::negative;
  if (x.is_number_float()) return Kind::real;
  if (x.is_structured()) return x.is_array() ? Kind::list : Kind::record;
  if (x.is_null() || x.is_boolean()) return x.is_null() ? Kind::null : Kind::flag;
  return x.is_string() ? Kind::text : Kind::numbers;
}

void Archive::refuse(const char* problem) const {
  fail("The field ", quote(key_), " ", problem, ".");
}

void Archive::open() {
  if (!reading()) json(node_) = Json::object();
  if (kind() != Kind::record) refuse(kWrongType);
}

void Archive::close() {
  if (!reading() || asked_.size() == json(node_).size()) return;
  for (const auto& [name, value] : json(node_).items()) {
    if (!asked_.count(reinterpret_cast<const Node*>(&value)))
      fail("It uses ", quote(name), ", which this dualfit does not know. Upgrade to a newer one.");
  }
}

bool Archive::has(std::string_view name) const { return json(node_).contains(name); }

Archive Archive::at(std::string_view name) {
  if (reading() && !has(name)) fail("The field ", quote(name), " is missing.");
  Node* const node = reinterpret_cast<Node*>(&json(node_)[name]);
  asked_.insert(node);
  return {node, mode_, name};
}

std::vector<std::string> Archive::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : json(node_).items()) names.push_back(entry.key());
  return names;
}

void Archive::drop_if(std::string_view name, const Body& body) {
  Json other;
  Archive writer(reinterpret_cast<Node*>(&other), Mode::write, name);
  body(writer);
  if (has(name) && json(node_)[name] == other) json(node_).erase(name);
}

std::size_t Archive::items(std::size_t count) {
  if (!reading()) json(node_) = Json::array_t(count);
  if (kind() != Kind::list) refuse(kWrongType);
  return json(node_).size();
}

Archive Archive::item(std::size_t i) {
  return {reinterpret_cast<Node*>(&json(node_)[i]), mode_, key_};
}

std::size_t Archive::choice(std::size_t index, const std::vector<std::string>& names) {
  std::string name = reading() ? "" : names[index];
  scalar(name);
  index = std::find(names.begin(), names.end(), name) - names.begin();
  if (index == names.size()) refuse("has an unknown value");
  return index;
}

template <class T>
void Archive::scalar(T& value) {
  Json& x = json(node_);
  if (!reading()) return void(x = value);
  const bool fits = std::is_same_v<T, bool>       ? x.is_boolean()
                    : std::is_unsigned_v<T>       ? x.is_number_unsigned()
                    : std::is_integral_v<T>       ? x.is_number_integer()
                    : std::is_floating_point_v<T> ? x.is_number()
                                                  : x.is_string();
  if (!fits) refuse(kWrongType);
  if (std::is_same_v<T, std::int64_t> && x.is_number_unsigned() &&
      x.get<std::uint64_t>() > INT64_MAX)
    refuse("is too large");
  x.get_to(value);
}

template <class T>
bool Archive::holds() const {
  return kind() == Kind::numbers && json(node_).get_binary().subtype() == kTag<T>;
}

template <class T>
void Archive::numbers(std::vector<T>& values) {
  if (!reading()) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
    json(node_) = Json::binary({first, first + values.size() * sizeof(T)}, kTag<T>);
    return;
  }
  if (!holds<T>()) refuse(kWrongType);
  const Json::binary_t& data = json(node_).get_binary();
  if (data.size() % sizeof(T) != 0) refuse("ends in the middle of a number");
  values.resize(data.size() / sizeof(T));
  if (!data.empty()) std::memcpy(values.data(), data.data(), data.size());
}

template void Archive::scalar(bool&);
template void Archive::scalar(std::int64_t&);
template void Archive::scalar(std::uint64_t&);
template void Archive::scalar(double&);
template void Archive::scalar(std::string&);
template void Archive::numbers(std::vector<std::uint8_t>&);
template void Archive::numbers(std::vector<std::uint32_t>&);
template void Archive::numbers(std::vector<float>&);
template void Archive::numbers(std::vector<double>&);
template bool Archive::holds<std::uint8_t>() const;
template bool Archive::holds<std::uint32_t>() const;
template bool Archive::holds<float>() const;

void transfer(Archive& a, int& value) {
  std::int64_t wide = value;
  a.scalar(wide);
  if (wide < INT_MIN || wide > INT_MAX) a.refuse("is too large");
  value = static_cast<int>(wide);
}

}  // namespace dualfit::detail
