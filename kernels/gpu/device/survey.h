// What the machine offers, and what it lacks.
#pragma once

#include "tfmini/devices.h"

namespace tfmini::gpu {

// The versions, and the cards without their free memory. It sets up no context on any card.
DeviceReport Survey();

// Both set up a context on the card.
// 0 if the card does not answer.
int64_t FreeBytes(const GpuInfo& card);
// Throws Error unless the card answers and the module has code for it.
void RequireUsable(const GpuInfo& card);

}  // namespace tfmini::gpu
