/* A library that is no plug-in or, with NEWER_ABI, one from a later release. */
#include <stdlib.h>

#include "tfmini/plugin.h"

#ifdef NEWER_ABI
int64_t tfmini_plugin_abi(void) { return TFMINI_PLUGIN_ABI + 1; }

void tfmini_plugin_init(const TfminiApi* api, TfminiContext* context) {
  (void)api;
  (void)context;
  abort();
}
#else
TFMINI_PLUGIN_EXPORT int something_else(void) { return 0; }
#endif
