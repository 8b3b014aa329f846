// Which op a node is. What is known about the op is in its record; see ir/op_info.h.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "core/errors.h"

namespace tfmini {

struct OpInfo;

// Names a built-in op in code, as in `node.op == op::kMatMul`.
struct OpId {
  constexpr explicit OpId(std::string_view name) : name(name) {
    for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  }

  bool operator==(const OpId& other) const { return hash == other.hash; }

  std::string_view name;
  uint64_t hash = 0xcbf29ce484222325;
};

// An op that is not built in equals no OpId, whatever its name, so no pass and no built-in kernel can take it for one.
class Op {
 public:
  enum class Owner : uint8_t {
    kNobody,     // It has no record: it is unknown, or an old op that adaptation is to replace.
    kBuiltIn,    //
    kPlugin,     // A plug-in's kernel takes the node.
    kGpuPlugin,  // Only a plug-in's GPU kernel does.
  };

  Op();
  // The record must last as long as the process.
  explicit Op(const OpInfo& info);
  Op(std::string name, Owner owner);

  std::string_view name() const;
  Owner owner() const { return owner_; }
  bool is_plugin() const { return owner_ >= Owner::kPlugin; }
  // The record. That of an op which is not built in claims nothing.
  const OpInfo* operator->() const { return info_; }

  bool operator==(OpId id) const { return hash_ == id.hash; }
  bool operator==(const Op& other) const;
  bool IsAnyOf(std::initializer_list<OpId> ids) const;

 private:
  const OpInfo* info_;
  uint64_t hash_ = 0;  // The GPU module has its own copy of the records, so their addresses tell nothing.
  std::shared_ptr<const std::string> name_;
  Owner owner_ = Owner::kNobody;
};

// What a pass tells a kernel about a node beyond TensorFlow's attrs. No file can set these.
class Params {
 public:
  virtual ~Params() = default;
  virtual std::string ToString() const = 0;
};

}  // namespace tfmini

template <>
struct fmt::formatter<tfmini::Op> : tfmini::PlainFormatter {
  format_context::iterator format(const tfmini::Op& op, format_context& context) const;
};
