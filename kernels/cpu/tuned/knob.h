#pragma once
#include <cstdlib>
inline long Knob(const char* name, long value) {
  const char* s = std::getenv(name);
  return s ? std::atol(s) : value;
}
