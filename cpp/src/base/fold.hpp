// When two pieces of text are one word, differently typed.
#pragma once

#include <string>
#include <string_view>

namespace dualfit::detail {

/// Writes a key that is equal for texts that differ only in case, padding, invisible characters,
/// the Unicode form of accents, curly quotes and dashes, or a final full stop. Case is known for
/// Latin, Greek, Cyrillic and Armenian letters. It stops once the key is longer than `longest`, so
/// a key with room for kFoldSlack bytes more never allocates.
void fold(std::string_view text, std::string& key, std::size_t longest = std::string::npos);
std::string folded(std::string_view text);

inline constexpr std::size_t kFoldSlack = 16;

}  // namespace dualfit::detail
