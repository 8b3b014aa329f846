// Types, shapes and tensors, to and from their messages.
#pragma once

#include "importers/large_contents.h"
#include "ir/attr.h"
#include "tfmini_graph.pb.h"

namespace tfmini {

// A reference type becomes its base type.
DType ReadType(int number);
pb::DataType WriteType(DType dtype);

// Any negative dimension is unknown. Throws Error if the rank is beyond what a Shape holds.
PartialShape ReadPartialShape(const pb::TensorShape& proto);
// Throws Error unless the shape is fully known and its size fits an int64.
Shape ReadShape(const pb::TensorShape& proto);
void WriteShape(const PartialShape& shape, pb::TensorShape& proto);

// Takes large contents out of the message. What is wrong with the tensor goes to `fault`.
// The values may stay in the file of `contents`; see core/mapped.h.
StoredTensor ReadTensor(pb::TensorProto& proto, const LargeContents& contents = {});
// Throws Error if the tensor has a fault or holds handles.
void WriteTensor(const StoredTensor& tensor, pb::TensorProto& proto);

// At most `limit` values of the message's list for this type, as a vector. Throws Error if the type has no list.
Tensor ReadTypedList(const pb::TensorProto& proto, DType dtype, int64_t limit);

// A string tensor, which has no value unless the lengths fit both the shape and the characters.
Tensor SplitStrings(std::string_view characters, const std::vector<uint64_t>& lengths, const Shape& shape);

// Throws Error, calling the message `what`, if it is too large for the format.
std::string Serialize(const google::protobuf::MessageLite& message, std::string_view what);

// Makes each byte of a bool tensor 0 or 1; any other is undefined behaviour to read.
void NormalizeBools(Tensor& tensor);

}  // namespace tfmini
