#include "extensions/text/unicode.h"

#include "extensions/common/kernels.h"

namespace tfmini::extension {

void RequireSuccess(UErrorCode status) {
  if (U_FAILURE(status) != 0) Fail("ICU fails with {}", u_errorName(status));
}

const icu::UnicodeSet& LaterCharacters() {
  static const icu::UnicodeSet later = [] {
    UErrorCode status = U_ZERO_ERROR;
    icu::UnicodeSet set(u"[[:Assigned:]-[:Age=12.1:]-[:Default_Ignorable_Code_Point:]]", status);
    RequireSuccess(status);
    set.freeze();
    return set;
  }();
  return later;
}

int32_t PropertyOf(UChar32 code, UProperty property) {
  return code >= 0x80 && LaterCharacters().contains(code) != 0 ? 0 : u_getIntPropertyValue(code, property);
}

}  // namespace tfmini::extension
