// The model file's header: a signature, the version, and the contents' length and checksum.
#include <array>
#include <cstring>

#include "base/memory.hpp"
#include "base/text.hpp"
#include "io/contents.hpp"
#include "io/disk.hpp"

namespace dualfit {
namespace {

using namespace detail;

constexpr char kSignature[] = "\211DUALFIT";
constexpr const char* kRemedy = " Copy it again, in binary mode, or save the model again.";

struct Header {
  char signature[8];
  std::uint32_t version;
  std::uint32_t checksum;
  std::uint64_t length;
};

using CrcTables = std::array<std::array<std::uint32_t, 256>, 8>;

constexpr CrcTables crc_tables() {
  CrcTables tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
      table[byte] = crc;
    }
  }
  return tables;
}

/// zlib's CRC-32, eight bytes at a time: table i carries a byte past the i that follow it.
std::uint32_t checksum(std::string_view bytes) {
  static constexpr CrcTables kTables = crc_tables();
  std::uint32_t crc = ~0U;
  for (std::uint64_t word = 0; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::memcpy(&word, bytes.data(), 8);
    word ^= std::exchange(crc, 0);
    for (int i = 7; i >= 0; --i, word >>= 8) crc ^= kTables[i][word & 255];
  }
  for (char byte : bytes)
    crc = crc >> 8 ^ kTables[0][(crc ^ static_cast<unsigned char>(byte)) & 255];
  return ~crc;
}

/// `size` is the whole file's, if that is known. `name` begins each message.
Header read_header(std::string_view start, std::optional<std::uint64_t> size,
                   const std::string& name) {
  Header header{};
  if (start.empty()) fail(name, " is empty, so it is not a dualfit model file.");
  if (start.substr(0, 8) != std::string_view(kSignature).substr(0, start.size())) {
    const bool pickle = start[0] == '\x80';
    fail(name, " is not a dualfit model file", pickle ? ": it looks like a pickle" : "",
         ". Give a file that save() or `dualfit fit` wrote.");
  }
  if (start.size() < sizeof header)
    fail(name, " is truncated: it ends within its header.", kRemedy);
  std::memcpy(&header, start.data(), sizeof header);
  if (header.version > kFormat) {
    fail(name, " is in version ", header.version, " of the model format, but this dualfit reads ",
         "up to version ", kFormat, ". Upgrade to a newer dualfit.");
  }
  if (header.version == 0) fail(name, " is damaged: there is no version 0.", kRemedy);
  if (size && *size - sizeof header != header.length) {
    fail(name, *size - sizeof header < header.length ? " is truncated" : " is damaged",
         ": it should have ", header.length, " bytes after its header, but has ",
         *size - sizeof header, ".", kRemedy);
  }
  return header;
}

Model read_model(std::string_view bytes, const std::string& name) {
  const Header header = read_header(bytes, bytes.size(), name);
  bytes.remove_prefix(sizeof header);
  if (checksum(bytes) != header.checksum)
    fail(name, " is damaged: its checksum is wrong.", kRemedy);
  try {
    return read_contents(bytes, header.version);
  } catch (const Error& error) {
    fail(name, " does not hold a model that can be used. ", error.what());
  }
}

}  // namespace

std::string Model::to_bytes() const {
  const std::string contents = Archive::write([this](Archive& a) { write_contents(a, *this); });
  Header header{{}, kFormat, checksum(contents), contents.size()};
  std::memcpy(header.signature, kSignature, sizeof header.signature);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + contents;
}

void Model::save(const std::string& path) const {
  const std::string bytes = to_bytes();
  detail::Replacement file(path);
  file.write(bytes);
  file.commit();
}

Model Model::from_bytes(std::string_view bytes) { return read_model(bytes, "The saved model"); }

Model Model::load(const std::string& path) {
  const std::string name = quote(path);
  File file(path);
  std::string bytes;
  file.read(bytes, sizeof(Header));
  const Header header = read_header(bytes, file.size(), name);
  if (static_cast<double>(header.length) > memory_limit())
    fail(name, " claims to be larger than the ", bytes_text(memory_limit()), " of memory here.");
  if (file.size()) bytes.reserve(*file.size() + 1);
  file.read(bytes, sizeof header + header.length + 1);  // one more shows whether a pipe goes on
  return read_model(bytes, name);
}

}  // namespace dualfit
