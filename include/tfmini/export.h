#pragma once

// Marks what the library exports. Everything else is hidden.
#define TFMINI_API __attribute__((visibility("default")))
