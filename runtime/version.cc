#include "tfmini/tfmini.h"

namespace tfmini {

const char* Version() { return TFMINI_VERSION; }

}  // namespace tfmini
