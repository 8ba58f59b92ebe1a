// A label or a level in an archive.
#pragma once

#include "base/archive.hpp"
#include "dualfit/table.hpp"

namespace dualfit::detail {

inline void transfer(Archive& a, Value& value) {
  if (a.reading() && a.kind() == Archive::Kind::text) value = std::string();
  if (a.reading() && a.kind() == Archive::Kind::flag) value = false;
  std::visit([&a](auto& held) { transfer(a, held); }, value.data);
}

}  // namespace dualfit::detail
