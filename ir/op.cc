#include "ir/op.h"

#include <algorithm>

#include "ir/op_info.h"

namespace tfmini {
namespace {

constexpr OpInfo kNoRecord;

}  // namespace

Op::Op() : info_(&kNoRecord) {}

Op::Op(const OpInfo& info) : info_(&info), hash_(OpId(info.name).hash), owner_(Owner::kBuiltIn) {}

Op::Op(std::string name, Owner owner)
    : info_(&kNoRecord), name_(std::make_shared<const std::string>(std::move(name))), owner_(owner) {}

std::string_view Op::name() const { return name_ ? std::string_view(*name_) : info_->name; }

bool Op::operator==(const Op& other) const {
  return owner_ == other.owner_ && hash_ == other.hash_ && (owner_ == Owner::kBuiltIn || name() == other.name());
}

bool Op::IsAnyOf(std::initializer_list<OpId> ids) const {
  return std::ranges::any_of(ids, [this](OpId id) { return *this == id; });
}

}  // namespace tfmini

fmt::format_context::iterator fmt::formatter<tfmini::Op>::format(const tfmini::Op& op, format_context& context) const {
  return fmt::format_to(context.out(), "{}", op.name());
}
