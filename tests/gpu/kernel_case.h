// Compares GPU kernels with the plain CPU kernels, on cases that are written as rows of words:
//
//   Conv2D [2,9,7,3] {=|}[3,3,3,5] strides=1,2,2,1 padding={SAME|VALID} > BiasAdd =[5] > Relu
//
//   {a|b}        Makes one case with each.
//   Op, > Op     The op, and the ops after it, which must be fused with it.
//   name=value   An attr. Ints with a comma make a list.
//   T=f16        The type of the arrays that name none; f32 unless given.
//   i64[2,3]     A fed array of seeded values. After it, ~0:5 gives their range, or (1,2,...) the values themselves.
//   [2,3]*9      One in 9 of its values is a NaN or an infinity. The word ends with that.
//   =[2,3]       A constant one.
//   3, (1,2)     A constant int32 scalar or vector.
//   same         Another array like the last.
//   params       The weights of an RNN, after its attrs and states. It takes = too.
//   #3           The number of outputs to compare.
//   ?            The case may run on the host, as may any case that has an empty tensor or whose T is not f32.
//   !            Both devices must refuse the case.
#pragma once

#include <string>
#include <string_view>

#include "tests/support/golden.h"

namespace tfmini::test {

struct Outcome {
  int cases = 0;
  std::vector<std::string> failures;
  OpCounts on_gpu;
};

// `rows` has one to a line. The tolerance is for float32 results, and is scaled for other types.
Outcome CheckRows(std::string_view rows, double tolerance);

}  // namespace tfmini::test
