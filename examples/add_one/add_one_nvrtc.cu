// AddOne with no build step: tfmini-run graph.pbtxt --plugin add_one_nvrtc.cu --input 'x=[1,2,3]'
// clang-format off
#pragma tfmini op AddOne
#pragma tfmini input input: int32
#pragma tfmini output output: int32
// clang-format on

TFMINI_KERNEL(i) { output[i] = static_cast<unsigned>(input[i]) + 1; }
