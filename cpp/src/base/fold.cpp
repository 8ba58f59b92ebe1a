#include "base/fold.hpp"

namespace dualfit::detail {
namespace {

/// Every `step`th code point from `first` to `last` stands for the one `shift` further on.
struct Shift {
  char32_t first, last, step;
  int shift;
};

// clang-format off
constexpr Shift kShifts[] = {
    // Latin
    {0xC0, 0xD6, 1, 32}, {0xD8, 0xDE, 1, 32}, {0x100, 0x12E, 2, 1},
    {0x132, 0x136, 2, 1}, {0x139, 0x147, 2, 1}, {0x14A, 0x176, 2, 1}, {0x178, 0x178, 1, -121},
    {0x179, 0x17D, 2, 1}, {0x18F, 0x18F, 1, 202}, {0x1A0, 0x1A4, 2, 1}, {0x1AF, 0x1AF, 1, 1},
    {0x1CD, 0x1DB, 2, 1}, {0x1DE, 0x1EE, 2, 1}, {0x1F8, 0x21E, 2, 1}, {0x1E00, 0x1E94, 2, 1},
    {0x1EA0, 0x1EFE, 2, 1},
    // Greek, with its final sigma
    {0x386, 0x386, 1, 38}, {0x388, 0x38A, 1, 37}, {0x38C, 0x38C, 1, 64}, {0x38E, 0x38F, 1, 63},
    {0x391, 0x3AB, 1, 32}, {0x3C2, 0x3C2, 1, 1},
    // Cyrillic and Armenian
    {0x400, 0x40F, 1, 80}, {0x410, 0x42F, 1, 32}, {0x460, 0x480, 2, 1}, {0x48A, 0x4BE, 2, 1},
    {0x4C0, 0x4C0, 1, 15}, {0x4C1, 0x4CD, 2, 1}, {0x4D0, 0x52E, 2, 1}, {0x531, 0x556, 1, 48},
    // Full-width ASCII, and the full-width yen sign
    {0xFF01, 0xFF5E, 1, -0xFEE0}, {0xFFE5, 0xFFE5, 1, -0xFF40},
};
// clang-format on

/// Pairs of a small letter that carries `mark`, and the same letter without it.
struct Accent {
  char32_t mark;
  std::u32string_view pairs;
};

constexpr Accent kAccents[] = {
    {0x300, U"àaèeìiòoùuǜüǹnѐеѝиḕēṑōẁwầâằăềêồôờơừưỳy"},
    {0x301, U"áaéeíióoúuýyćcĺlńnŕrśsźzǘüǵgǻåǽæǿøΐϊάαέεήηίιΰϋόούυώωѓгќкḉçḗēḯïḱkḿmṍõṓōṕp"},
    {0x301, U"ṹũẃwấâắăếêốôớơứư"},
    {0x302, U"âaêeîiôoûuĉcĝgĥhĵjŝsŵwŷyẑzậạệẹộọ"},
    {0x303, U"ãañnõoĩiũuṽvẫâẵăẽeễêỗôỡơữưỹy"},
    {0x304, U"āaēeīiōoūuǖüǟäǡȧǣæǭǫӣиӯуḡgḹḷṝṛ"},
    {0x306, U"ăaĕeğgĭiŏoŭuйиўуӂжӑаӗеḝȩặạ"},
    {0x307, U"ċcėeġgżzḃbḋdḟfḣhṁmṅnṗpṙrṡsṥśṧšṩṣṫtẇwẋxẏyẛſ"},
    {0x308, U"äaëeïiöoüuÿyϊιϋυёеїіӓаӛәӝжӟзӥиӧоӫөӭэӱуӵчӹыḧhṏõṻūẅwẍxẗt"},
    {0x309, U"ảaẩâẳăẻeểêỉiỏoổôởơủuửưỷy"},
    {0x30A, U"åaůuẘwẙy"},
    {0x30B, U"őoűuӳу"},
    {0x30C, U"čcďděeľlňnřršsťtžzǎaǐiǒoǔuǚüǧgǩkǯʒǰjȟh"},
    {0x30F, U"ȁaȅeȉiȍoȑrȕuѷѵ"},
    {0x311, U"ȃaȇeȋiȏoȓrȗu"},
    {0x31B, U"ơoưu"},
    {0x323, U"ḅbḍdḥhḳkḷlṃmṇnṛrṣsṭtṿvẉwẓzạaẹeịiọoợơụuựưỵy"},
    {0x324, U"ṳu"},
    {0x325, U"ḁa"},
    {0x326, U"șsțt"},
    {0x327, U"çcģgķkļlņnŗrşsţtḑdḩh"},
    {0x328, U"ąaęeįiųuǫo"},
    {0x32D, U"ḓdḙeḽlṋnṱtṷu"},
    {0x32E, U"ḫh"},
    {0x330, U"ḛeḭiṵu"},
    {0x331, U"ḇbḏdḵkḻlṉnṟrṯtẕzẖh"},
    {0x3099, U"がかぎきぐくげけごこざさじしずすぜせぞそだたぢちづつでてどとばはびひぶふ"},
    {0x3099, U"べへぼほゔうゞゝガカギキグクゲケゴコザサジシズスゼセゾソダタヂチヅツデテ"},
    {0x3099, U"ドトバハビヒブフベヘボホヴウヷワヸヰヹヱヺヲヾヽ"},
    {0x309A, U"ぱはぴひぷふぺへぽほパハピヒプフペヘポホ"},
};

/// Unicode composes a Korean syllable by arithmetic, from a lead, a vowel and perhaps a tail.
constexpr char32_t kFirstSyllable = 0xAC00, kLastSyllable = 0xD7A3;
constexpr char32_t kLeads = 0x1100, kVowels = 0x1161, kTails = 0x11A7;
constexpr char32_t kVowelCount = 21, kTailCount = 28;

bool among(char32_t c, std::u32string_view set) { return set.find(c) != set.npos; }

bool is_space(char32_t c) {
  if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
  return (c >= 0x2000 && c <= 0x200A) || among(c, U"\u00A0\u2028\u2029\u202F\u205F\u3000");
}

bool is_invisible(char32_t c) {
  return c == 0 || (c >= 0x80 && among(c, U"\u00AD\u200B\u200E\u200F\uFEFF"));
}

/// Takes one code point off the front. A byte that is not UTF-8 stands for itself.
char32_t take(std::string_view& text) {
  const auto byte = [&text](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  std::size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : byte(0) >= 0xC0 ? 2 : 1;
  if (length > text.size()) length = 1;
  char32_t c = length == 1 ? byte(0) : byte(0) & (0xFF >> (length + 1));
  for (std::size_t i = 1; i < length; ++i) c = c << 6 | (byte(i) & 0x3F);
  text.remove_prefix(length);
  return c;
}

void put(char32_t c, std::string& key) {
  const int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  key += static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | c >> 6 * more);
  for (int i = more - 1; i >= 0; --i) key += static_cast<char>(0x80 | (c >> 6 * i & 0x3F));
}

char32_t plain_form(char32_t c) {
  if (c >= 0x80) {
    if (among(c, U"‘’")) return '\'';
    if (among(c, U"“”")) return '"';
    if (among(c, U"‐‑–—−")) return '-';
    if (among(c, U"İ")) return 'i';
    for (const Shift& s : kShifts) {
      if (c < s.first || c > s.last || (c - s.first) % s.step != 0) continue;
      c += s.shift;
      break;
    }
  }
  return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

void put_decomposed(char32_t c, std::string& key) {
  if (c < 0x80) return put(c, key);
  if (c == U'ß') return put('s', key), put('s', key);
  if (c >= kFirstSyllable && c <= kLastSyllable) {
    const char32_t n = c - kFirstSyllable;
    put(kLeads + n / kTailCount / kVowelCount, key);
    put(kVowels + n / kTailCount % kVowelCount, key);
    if (n % kTailCount != 0) put(kTails + n % kTailCount, key);
    return;
  }
  for (const Accent& accent : kAccents) {
    for (std::size_t i = 0; i < accent.pairs.size(); i += 2) {
      if (accent.pairs[i] == c)
        return put_decomposed(accent.pairs[i + 1], key), put(accent.mark, key);
    }
  }
  put(c, key);
}

}  // namespace

void fold(std::string_view text, std::string& key, std::size_t longest) {
  key.clear();
  bool gap = false;
  while (!text.empty() && key.size() <= longest) {
    const char32_t c = take(text);
    if (is_space(c)) {
      gap = !key.empty();
    } else if (!is_invisible(c)) {
      if (gap) key += ' ';
      gap = false;
      put_decomposed(plain_form(c), key);
    }
  }
  if (text.empty() && key.size() > 1 && key.back() == '.') key.pop_back();
}

std::string folded(std::string_view text) {
  std::string key;
  fold(text, key);
  return key;
}

}  // namespace dualfit::detail
