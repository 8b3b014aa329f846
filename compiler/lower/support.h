#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compiler/lower/source.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// Whether a file's nodes of this op can run, for some attrs and types at least.
bool IsSupportedOp(std::string_view op, const KernelTable& kernels);

// The ops that are not supported, of the nodes that a request needs and of the functions that those are given.
// Throws Error if the functions cannot be inlined.
std::set<std::string> MissingOps(const Source& source, const Request& request, const KernelTable& kernels);

// For an error in planning the request. If it is about something unsupported, the new one also names all missing ops.
[[noreturn]] void RethrowWithMissingOps(const Error& error, const Source& source, const Request& request,
                                        const KernelTable& kernels);

}  // namespace tfmini
