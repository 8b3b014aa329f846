// The cases for each GPU kernel, in the notation of kernel_case.h.
#pragma once

#include <ostream>

namespace tfmini::test {

struct Family {
  const char* name;
  double tolerance;
  const char* rows;

  friend void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }
};

inline constexpr Family kFamilies[] = {
    {"unary", 1e-5, R"(
{Abs|Neg|Square|Sign|Floor|Ceil|Round|Rint|Exp|Sigmoid|Tanh|Erf|Sin|Cos} {[1]|[7,1031]|[0,3]}~-8:8
{Relu|Relu6|Elu|Selu|Softplus|Softsign|LeakyRelu} {[]|[7,1031]|[0,3]}~-8:8
{Sqrt|Rsqrt|Log|Log1p|Expm1|Reciprocal} {[3]|[7,1031]|[0]}~0.01:9
{Exp|Sigmoid|Tanh|Relu|Relu6|Elu|Softplus|Sqrt|Rsqrt|Log|Abs|Round} [9](nan,inf,-inf,0,-0,100,-100,2.5,-0.5)
{Abs|Sigmoid|Tanh|Relu} T={f16|bf16|f64} [1031]~-4:4
{Abs|Neg|Square|Sign|Relu} T={i32|i64} [1031]
{IsNan|IsInf|IsFinite} [5](nan,inf,-inf,0,1)
{Erfc|Tan|Asin|Acos|Atan|Sinh|Cosh|Asinh|Atanh} {[7,1031]|[0]}~-0.9:0.9
Acosh {[7,1031]|[0]}~1.1:9
Invert {i32[7,1031]|u8[3]|i64[0]}
{ZerosLike|OnesLike} {[7,1031]|[0]}
LogicalNot bool{[7,1031]|[0]}
Cast {f32|f16|f64|i32|i64|u8}{[1031]~0:100|[0]} DstT={f32|f16|i32|u8|bool} ?
Cast {u8|i32|bool}[7,1031] DstT=f32
Cast [7,1031]~-99:99 DstT={i32|i64|f16|bf16}
)"},
    {"binary", 1e-5, R"(
{AddV2|Sub|Mul|Maximum|Minimum|SquaredDifference} {[7,1031] same|[5,1,33] [7,1]|[] [1031]|[0,3] [3]}
{AddV2|Sub} {[9,1031] [1031]|[1031,9] [1031,1]|[1031] =[]|[64,32] [32]|[2,1,3,1,5,1] [1,4,1,3,1,2]|[3,1] [1,0]}
AddV2 ? [2,1,2,1,2,1,2,1,2,1] [1,2,1,2,1,2,1,2,1,2]
{RealDiv|Div|DivNoNan|FloorDiv|FloorMod|Pow} {[7,1031]|[7,1]|[0,1]}~0.5:3 [1031]~0.5:3
Pow [1031]~-3:3 =[]({2|3})
{Maximum|Minimum|RealDiv|Less|Equal} [5,1](nan,inf,-inf,0,1) [5](nan,inf,-inf,0,1)
{Less|LessEqual|Greater|GreaterEqual|Equal|NotEqual} T={f32|i32} {[7,1031] [1031]|[4](1,2,3,4) [](2)|[0] []}
{LogicalAnd|LogicalOr} {bool[7,1031] bool[7,1]|bool[0] same}
{AddV2|Mul|Maximum} T={f16|bf16|f64|i32|i64} [7,131] [131]
{FloorDiv|FloorMod} T={i32|i64} [1031]~-99:99 []({7|-7})
{Mod|TruncateMod|TruncateDiv|MulNoNan|Xdivy|Xlogy|Xlog1py|Atan2} {[7,1031]~-3:3|[2,1](0,1)|[0,1]} [1031]~0.5:3
{BitwiseAnd|BitwiseOr|BitwiseXor} {i32[7,1031] i32[1031]|u8[3] same|i64[0] same}
FloorDiv ! i32[3] i32[3](1,0,2)
AddV2 ! [3,4] [5]
BiasAdd {[3,5,7,33] [33]|[1031,4] =[4]|[0,5] [5]}
AddN {[7,1031]|[0]} same {same|same same same same same same same same same same}
Select {bool[7,131]|bool[7]|bool[]} [7,131] same
SelectV2 {bool[7,131] [7,131] same|bool[7,1] [131] []|bool[0] [] []}
ClipByValue {[7,1031]|[0]} [](-0.5) [](0.25)
)"},
    {"reductions", 1e-4, R"(
{Sum|Mean|Max|Min} [5,67,33] {(0)|(1)|(-1)|(0,2)|(1,2)|(0,1,2)}
{Sum|Mean|Max} {[3,70001] (1)|[70001,3] (0)|[70001,3] (1)|[1,7,7,1031] (1,2)} keep_dims=true
{Sum|Mean|Max|Min|Prod} {[0,3] (0)|[0,3] (1)|[1,1] (0)|[2,3,2,3,2] (0,2,4)|[2,2](nan,1,-inf,2) (1)} ?
Prod [5,67,33]~0.9:1.1 {(1)|(2)}
{Sum|Mean|Max} T={f16|f64|i32|i64} [33,67] {(0)|(1)}
{All|Any} {bool[131,3] (1)|bool[3,131] (0)|bool[3,1031]~1:2 (1)|bool[0,3] (0)}
{ArgMax|ArgMin} {[5,67,33] 0|[5,67,33] 1|[5,67,33] -1|[3,70001] 1|[0,3] 1|[6](1,3,3,0,0,1) 0} output_type={i32|i64}
{Cumsum|Cumprod} {[5,67,33] 0|[5,67,33] -1|[0,3] 1} {|exclusive=true|reverse=true}
Cumsum {[3,2051]~0:1 1|[70001]~0:1 0|[5003,3]~0:1 0|i32[70001] 0} {|exclusive=true reverse=true}
{Sum|Mean} T={f32|f16|bf16} {[3,3001,12]|[2,49,136]}~0:1 (1)
Sum ! [3,4] (2)
)"},
    {"normalisation", 1e-4, R"(
{Softmax|LogSoftmax} {[1,1]|[1031,3]|[2,5,128]|[3,1001]|[2,70001]|[0,5]}~-9:9
{Softmax|LogSoftmax} [2,3](1000,999,-1000,-inf,0,1)
Softmax T={f16|f64} [7,131]
FusedBatchNormV3 {[2,5,7,33]|[0,5,7,33]} {=|}[33] same same [33]~0.5:2 is_training=false
FusedBatchNormV3 ? [2,5,7,33] [33] same [0] [0] is_training=true #3
FusedBatchNormV3 T=f16 [2,5,7,8] f32[8] same same f32[8]~0.5:2 is_training=false
LRN {[2,5,7,33]|[1,1,1,2]|[0,1,1,2]} depth_radius=2 alpha=0.3 beta=0.75
)"},
    {"movement", 0, R"(
Transpose {[67,131] (1,0)|[5,67,33] (0,2,1)|[5,67,33] (2,0,1)|[2,9,5,16] (0,2,1,3)|[2,3,2,3,2,3] (5,3,1,4,2,0)}
Transpose T={u8|f16|f64} {[67,131]|[0,3]} (1,0)
Transpose ? [2,2,2,2,2,2,2,2,2,2] (9,8,7,6,5,4,3,2,1,0)
ConcatV2 T={f32|u8|i64} {[3,5] [3,1031] [3,1] 1|[3,8] [5,8] 0|[2,4,8] same -2|[3,0] [3,5] 1|[0,2] same 1}
ConcatV2 [3,5] same same same same same same same same same same same same same same same same same same same 1
ConcatV2 ! [3,5] [4,5] 1
Pack {[7,131]|[0,2]} same same axis={0|1|-1}
Unpack {[3,3,3]|[3,131,3]|[3,0,3]} num=3 axis={0|-1} #3
Split {0|1} {[9,1029]|[3,12]|[0,3]} num_split=3 #3
SplitV [7,131] {(1,-1,30)|(0,131,0)} 1 num_split=3 #3
Slice T={f32|u8} [5,67,33] {(1,2,3) (3,-1,29)|(1,0,0) (2,-1,-1)|(0,0,0) (5,0,33)}
Slice ! [5,6] (1,2) (5,1)
StridedSlice [5,67,33] {(1,2,3) (4,60,33) (1,3,2)|(4,-1,30) (0,0,1) (-1,-5,-1)|(2,2,2) (2,9,9) (1,1,1)}
TensorStridedSliceUpdate T={f32|u8} [5,67,33] (1,2,3) (4,60,33) (1,29,2) [3,2,15]
StridedSlice [5,67,33] (1,2) (2,9) (1,1) {shrink_axis_mask=1|shrink_axis_mask=2|ellipsis_mask=1|new_axis_mask=1}
ReverseV2 {[5,67,33]|[0,2,2]} {(0)|(1,2)}
Tile {[5,1,33]|[0,1,2]} {(2,7,3)|(1,0,1)}
BroadcastTo [5,1,33] {(2,5,67,33)|(5,0,33)}
PadV2 T={f32|u8} {[5,67,33]|[0,2,3]} =i32[3,2](1,0,2,3,0,5) =[](7)
MirrorPad [5,67,33] =i32[3,2](1,0,2,3,0,5) mode={REFLECT|SYMMETRIC}
GatherV2 T={f32|u8} [67,67,5] {i32[131]|i64[3,5]|i32[]|i32[0]}~0:66 {0|1}
GatherV2 {[67,128] i32[9]~0:66 0|[7,67] i32[7,9]~0:66 1 batch_dims=1}
GatherV2 ! [5,3] i32[2](1,{5|-1}) 0
GatherNd [9,9,33] {i32[131,2]|i64[5,3]|i32[0,1]}~0:8
ReverseSequence {[5,67,33] i64[5]~0:67|[0,3] i32[0]} seq_dim=1
OneHot {i32[7,131]|i64[5]|i32[0]}~-2:12 9 =[](3) =[](-1) axis={-1|0}
Fill {(7,1031)|(0,2)} []
{DepthToSpace|SpaceToDepth} {[2,6,10,12]|[0,2,2,4]} block_size=2
SpaceToBatchND [2,7,9,5] (2,3) =i32[2,2](1,0,1,2)
BatchToSpaceND [12,4,4,5] (2,3) =i32[2,2](1,0,1,2)
)"},
    {"sorting", 0, R"(
TopKV2 T={f32|f16|i32|u8} {[7,131] 1|[7,131] 131|[50001] 40|[300,5] 2|[2,0] 0} #2
TopKV2 {[9](nan,inf,-inf,0,-0,0,nan,2,-2) 9|[3,1031]*9 500} #2
TopKV2 ! [3,4] 5
ScatterNd T={f32|i32} {i32[9001,1]~0:66 [9001,5]|i32[7,9,2]~0:4 [7,9]|i32[3]~0:66 [3,5]} (67,5)
TensorScatter{Update|Add|Sub|Min|Max} [67,5,8] {i32[131,2]~0:4 [131,8]|i32[1,1]~0:66 [1,5,8]}
TensorScatter{Min|Max} [9,5]*9 i32[31,1]~0:8 [31,5]*9
TensorScatterAdd ! [5,3] i32[1,1]({5|-1}) [1,3]
UnsortedSegment{Sum|Prod|Min|Max} {[9001,3]~0.9:1.1 i32[9001]~-2:66|[4,5,2] i64[4,5]~0:9} 70
UnsortedSegmentSum ! [2,3] i32[2](0,4) 4
Segment{Sum|Mean|Prod|Min|Max} [6,131] i32[6](0,0,2,2,2,5)
SegmentSum ! [2,3] i32[2](1,0)
MatrixBandPart T={f32|u8} [2,67,33] {-1 0|0 -1|3 5|67 33}
MatrixBandPart ! [3,4] 4 0
)"},
    {"spectra", 1e-4, R"(
RFFT [67,{400|512|131}] ({1|2|130|131})
RFFT2D [3,40,33] ({40,33|7,8})
)"},
    {"pictures", 1e-4, R"(
{ResizeBilinear|ResizeNearestNeighbor} [2,19,23,3] {(41,37)|(7,5)|(1,1)} {|align_corners=true|half_pixel_centers=true}
{ResizeBilinear|ResizeNearestNeighbor} {T=u8 [1,9,7,3]|[1,1,1,33]|[0,4,4,3]} (13,11)
CropAndResize [2,19,23,5] [9,4]~-0.2:1.2 i32[9]~0:2 {(7,5)|(1,1)} method={bilinear|nearest} extrapolation_value=3.0
CropAndResize [2,19,23,5] [0,4] i32[0] (7,5)
CropAndResize ! [2,9,9,1] [1,4] i32[1](2) (3,3)
)"},
    {"matmuls", 1e-4, R"(
MatMul {[1,1] [1,1]|[1,257] [257,33]|[67,131] =[131,1]|[129,515] [515,257]|[0,3] [3,5]|[3,0] [0,5]|[3,5] [5,0]}
MatMul {[67,33] [67,5] transpose_a=true|[33,67] =[5,67] transpose_b=true}
MatMul [67,33] [5,67] transpose_a=true transpose_b=true
MatMul T={f16|bf16|f64|i32} [33,64] [64,40]
MatMul ! [3,4] [5,6]
Einsum [2,9,3,33] [2,7,3,33] equation={aecd,abcd->acbe|aecd,abcd->be|aecd,abcf->fa}
Einsum {[5,9,33] [1,33,7]|[2,1,9,33] [5,33,7]} equation=...ij,...jk->...ki
Einsum [33,33,7] equation={iij->j|iij->ji|ijk->kij|ijk->}
MatMul {[33,67] =[67,20]|[1,67] =[67,20]|[0,67] =[67,20]} > BiasAdd =[20] {|> Relu|> Tanh}
MatMul [33,67] =[67,21] {|> BiasAdd =[21]} > AddV2 {[33,21]|[21]|[33,1]} {|> Relu6}
MatMul [33,67] =[21,67] transpose_b=true > Mul =[21] > {Relu|Relu6|LeakyRelu alpha=0.3|Elu|Sigmoid|Tanh}
MatMul ? [1,67] =[67,21] > AddV2 [2,33,21]
BatchMatMulV2 {[2,3,9,33] [2,3,33,7]|[5,9,33] =[33,7]|[9,33] [5,33,7]|[0,9,3] [0,3,7]|[2,9,0] [2,0,7]}
BatchMatMulV2 [5,33,33] same adj_x={false|true} adj_y={false|true}
BatchMatMulV2 ? {[2,1,9,33] [1,3,33,7]|[70001,2,3] [70001,3,2]}
BatchMatMulV2 [5,9,33] {=[1,1,33,7]|=[5,33,7]|=[7,33] adj_y=true|=[9,7] adj_x=true}
BatchMatMulV3 [5,9,33] {[5,33,7]|=[33,7]} Tout=f32
)"},
    {"convolutions", 1e-4, R"(
Conv2D [2,10,13,3] {=|}[3,4,3,5] strides={1,1,1,1|1,2,3,1} padding={SAME|VALID}
Conv2D [2,10,13,8] =[3,3,8,16] strides=1,{1,1|2,2},1 padding=EXPLICIT explicit_paddings=0,0,{0,3,2,1|3,3,4,4},0,0
Conv2D [2,12,13,4] =[3,2,4,8] strides=1,1,1,1 dilations=1,2,3,1 padding={SAME|VALID}
Conv2D [2,9,7,12] {=|}{[3,3,4,9]|[1,1,6,8]} strides=1,1,1,1 padding=SAME
Conv2D {[3,37,41,33] =[1,1,33,67]|[1,28,28,64] =[3,3,64,64]|[1,1,1,3] =[5,5,3,2]} strides=1,{1,1|2,2},1 padding=SAME
Conv2D {[0,9,9,3]|[1,2,9,3]} =[3,3,3,4] strides=1,1,1,1 padding=VALID
Conv2D T={f16|f64} [2,9,7,8] =[3,3,8,8] strides=1,1,1,1 padding=SAME
Conv2D ! [1,9,9,4] [3,3,3,4] strides=1,1,1,1 padding=SAME
Conv2D [2,9,7,8] =[3,3,8,16] strides=1,1,1,1 padding=SAME > BiasAdd =[16] {|> Relu|> Relu6|> LeakyRelu|> Elu|> Tanh}
Conv2D [2,10,8,3] =[3,3,3,5] strides=1,2,2,1 padding=SAME {|> BiasAdd =[5]} > AddV2 {[2,5,4,5]|[4,1]} {|> Relu}
Conv2D {[2,9,7,8] =[1,1,8,16]|[0,9,7,8] =[1,1,8,16]} strides=1,1,1,1 padding=SAME > AddV2 [1,9,7,16] > Sigmoid
DepthwiseConv2dNative [2,10,13,5] {=|}[3,3,5,{1|3}] strides={1,1,1,1|1,2,2,1} padding=SAME
DepthwiseConv2dNative {[2,12,13,32]|[0,12,13,32]} =[3,2,32,1] strides=1,1,1,1 dilations=1,2,2,1 padding=VALID
DepthwiseConv2dNative [2,10,13,8] =[3,3,8,2] strides=1,2,2,1 padding=SAME > BiasAdd =[16] {> Relu6|> AddV2 [2,5,7,16]}
DepthwiseConv2dNative {[2,9,7,24]|[3,131,127,24]} ={[3,3,24,1]|[5,5,24,1]} strides=1,{1,1|2,2|3,3},1 padding={SAME|VALID}
DepthwiseConv2dNative [2,67,65,32] =[3,3,32,1] strides=1,1,1,1 padding=SAME > BiasAdd =[32] > AddV2 [2,67,65,32] > Tanh
Conv2DBackpropInput (2,10,13,5) {=|}[3,3,5,4] {[2,5,7,4] padding=SAME|[2,4,6,4] padding=VALID} strides=1,2,2,1
Conv2DBackpropInput (2,9,9,5) =[3,2,5,4] [2,9,9,4] strides=1,1,1,1 dilations=1,2,3,1 padding=SAME
Conv2DBackpropInput {(2,9,9,6) =[3,3,3,4] [2,9,9,4]|(0,9,9,3) =[3,3,3,4] [0,9,9,4]} strides=1,1,1,1 padding=SAME
Conv2DBackpropInput (2,10,14,5) =[4,4,5,8] [2,5,7,8] strides=1,2,2,1 padding=SAME > BiasAdd =[5] > Relu
DepthwiseConv2dNativeBackpropInput ? (2,10,13,5) =[3,3,5,2] [2,5,7,10] strides=1,2,2,1 padding=SAME
Conv3D [2,6,7,9,3] {=|}[2,3,3,3,5] strides={1,1,1,1,1|1,2,1,2,1} padding={SAME|VALID}
Conv3D {[1,6,7,9,4]|[0,6,7,9,4]} =[3,3,3,4,8] strides=1,1,1,1,1 padding=SAME > BiasAdd =[8] > Relu
Conv3DBackpropInputV2 (2,6,7,9,3) {=|}[2,3,3,3,5] [2,3,4,5,5] strides=1,2,2,2,1 padding=SAME
)"},
    {"pooling", 1e-5, R"(
{MaxPool|AvgPool} {[2,10,13,5]|[1,57,56,64]|[0,9,9,3]} ksize=1,3,{3|2},1 strides=1,{1,1|2,2},1 padding={SAME|VALID}
{MaxPool|AvgPool} {T=f16 [2,9,9,8]|[1,4,4,3]~-9:-1|? [1,2,2,3]} ksize=1,3,3,1 strides=1,2,2,1 padding=SAME
MaxPool ? [2,9,9,6] ksize=1,1,1,3 strides=1,1,1,3 padding=VALID
MaxPool [2,9,9,6]~-9:-1 ksize=1,3,3,1 strides=1,2,2,1 padding=EXPLICIT explicit_paddings=0,0,0,2,2,1,0,0
MaxPoolV2 [2,10,13,5] (1,3,2,1) (1,2,2,1) padding=SAME
{MaxPool3D|AvgPool3D} [2,6,7,9,3] ksize=1,2,3,3,1 strides=1,2,1,2,1 padding={SAME|VALID}
)"},
    {"rnns", 1e-4,
     "CudnnRNN rnn_mode={lstm|gru|rnn_tanh|rnn_relu} direction={uni|bi}directional is_training=false "
     "input_mode={linear_input [5,3,7]|skip_input [5,3,9]} [4,3,9] same =params #2\n"
     "CudnnRNN{|V2} rnn_mode=lstm direction=unidirectional input_mode=auto_select is_training={false|true dropout=0.0} "
     "{[1,1,33]|[17,1,5]} [2,1,33] same {=|}params #3\n"
     "CudnnRNN T={f16|f64} rnn_mode=lstm direction=bidirectional input_mode=linear_input is_training=false "
     "[5,3,8] [2,3,16] same =params #3\n"
     "CudnnRNNV3 rnn_mode={lstm|gru} direction={uni|bi}directional input_mode=linear_input is_training=false "
     "{[5,3,7] [4,3,9]|time_major=false [3,5,7] [3,4,9]} same =params i32[3]({5,5,5|2,5,1|3,0,4}) #2\n"
     "CudnnRNNV3 rnn_mode=lstm direction={uni|bi}directional input_mode=linear_input is_training=false num_proj=4 "
     "[5,3,7] [4,3,4] [4,3,9] {=|}params i32[3](2,5,1) #3\n"
     "CudnnRNN rnn_mode=lstm direction=unidirectional input_mode=linear_input is_training=false "
     "{[0,3,7] [1,3,9]|[5,0,7] [1,0,9]} same =params #3\n"
     "CudnnRNN ! rnn_mode=lstm [5,3,7] [1,3,9] same [11]\n"},
    {"not_finite", 1e-4, R"(
{Abs|Neg|Square|Sign|Floor|Ceil|Round|Exp|Expm1|Sigmoid|Tanh|Erf|Erfc|Sin|Cos|Tan|Atan|Sinh|Cosh|Asinh} {[64]|[63]}*2
{Relu|Relu6|Elu|Selu|Softplus|Softsign|LeakyRelu|Sqrt|Rsqrt|Log|Log1p|Reciprocal} T={f32|f16|f64} {[64]|[63]}*2
{Asin|Acos|Acosh|Atanh} [63]*2
{AddV2|Sub|Mul|RealDiv|Maximum|Minimum|SquaredDifference|DivNoNan|MulNoNan|Xdivy|Xlogy|Xlog1py} {[256]|[255]}*2 same
{Pow|Atan2|FloorDiv|FloorMod|Mod|TruncateDiv} [255]*2 same
ClipByValue [255]*2 {[](-0.5) [](0.25)|[](-inf) [](inf)|[](nan) [](1)|[](0) [](nan)}
Cast [63]*2 DstT={f16|bf16|f64|i32|i64|bool}
{Sum|Mean|Max|Min|Prod} {[99,3]*2 (1)|[67,99]*67 (0)|[9,3001]*3001 (1)}
{ArgMax|ArgMin|Cumsum|Cumprod} {[99,3]*2|[99,67]*30} 1
{Softmax|LogSoftmax} {[99,2]*2|[99,131]*131}
FusedBatchNormV3 {[2,5,7,32]*5 [32]|[2,5,7,33]*5 =[33]}~0.5:2 same same same is_training=false
LRN [2,5,7,33]*20 depth_radius=2 alpha=0.3 beta=0.75
ResizeBilinear [2,9,7,3]*9 {(18,14)|(9,7)|(4,5)} {|align_corners=true|half_pixel_centers=true}
CropAndResize [2,9,7,3]*9 [2,4](0,0,1,1,0.1,0.2,0.8,0.7) i32[2](0,1) {(9,7)|(4,5)}
{MaxPool|AvgPool} T={f32|f16|f64} [2,10,13,8]*{1|9} ksize=1,2,2,1 strides=1,{1,1|2,2},1 padding=SAME
{MaxPool|AvgPool} [2,20,20,8]*{1|400} ksize=1,17,17,1 strides=1,3,3,1 padding=VALID
MaxPoolV2 [2,10,13,5]*{1|3} (1,2,1,1) (1,2,2,1) padding=SAME
{MaxPool3D|AvgPool3D} [2,6,7,9,3]*{1|5} ksize=1,2,1,2,1 strides=1,2,1,2,1 padding=SAME
MatMul {[67,33]*40 =[33,20]|[67,33] =[33,20]*40} > BiasAdd =[20] {|> Relu|> Relu6|> Elu|> Tanh}
MatMul [67,33]*40 {=|}[33,20]
MatMul [67,3]*9 =[3,4](1,0,2,0,1,1,-1,0,0,3,0,1) > BiasAdd =[4] > {Relu|LeakyRelu|Sigmoid}
MatMul T={f16|f64} [67,32]*40 [32,24] > BiasAdd =[24] > Relu
BatchMatMulV2 [5,9,33]*40 [5,33,7]*99
Conv2D T={f32|f16|f64} [2,10,13,3]*60 =[3,3,3,8] strides=1,{1,1|2,2},1 padding=SAME > BiasAdd =[8] {|> Relu6}
Conv2D T={f32|f16} [2,28,28,64]*2000 [3,3,{64|16|4|1},64]~-0.1:0.1 strides=1,{1,1|2,2},1 padding=SAME
Conv2D T={f32|f16} {[2,12,12,1] [3,3,1,32]*30|[2,12,12,1]*60 [7,7,1,32]|[2,12,12,12]*600 [3,3,12,8]} strides=1,{1,1|2,2},1 padding=SAME
Conv2D T=f16 [2,12,12,32]*60 [1,1,{32|8|1},32] strides=1,2,2,1 padding=SAME
Conv2D T=f16 [1,12,12,3]~200:300 [3,3,3,8]~-300:-200 strides=1,1,1,1 padding=SAME
Conv2D [2,10,13,8] {=|}[3,3,{8|4|1},16]*60 strides=1,{1,1|2,2},1 padding=SAME
Conv2D [2,9,7,8]*200 =[3,3,{8|4},16] strides=1,1,1,1 padding=SAME > BiasAdd =[16] > AddV2 [2,9,7,16]*5 > Relu
DepthwiseConv2dNative T={f32|f16} [2,10,13,8]*20 =[3,3,8,{1|2}] strides=1,{1,1|2,2},1 padding=SAME {|> Relu}
DepthwiseConv2dNative [2,10,13,8] {=|}[3,3,8,{1|2}]*9 strides=1,{1,1|2,2},1 padding=SAME
Conv2DBackpropInput T={f32|f16} (2,10,14,8) {=[3,3,8,8] [2,5,7,8]*60|=[3,3,8,8]*60 [2,5,7,8]|[3,3,2,8]*30 [2,5,7,8]*30} strides=1,2,2,1 padding=SAME
Conv3D {[1,6,7,9,4]*200 =[3,3,3,4,8]|[1,6,7,9,4] =[3,3,3,4,8]*200} strides=1,1,1,1,1 padding=SAME > BiasAdd =[8] > Relu
Conv3DBackpropInputV2 (2,6,7,9,3) {[2,3,3,3,5] [2,3,4,5,5]*60|[2,3,3,3,5]*60 [2,3,4,5,5]} strides=1,2,2,2,1 padding=SAME
CudnnRNN rnn_mode={lstm|gru|rnn_tanh|rnn_relu} direction=unidirectional is_training=false input_mode={linear_input [5,30,7]|skip_input [5,30,9]}*99 [1,30,9] same =params #2
)"},
    // More elements than 65,536 blocks of 256 have threads, and more rows than fit in the second dimension of a grid.
    {"large", 1e-4, R"(
{Relu [17000003]|AddV2 [4099,4099] [4099]|Cast u8[17000003] DstT=f32|Transpose [4099,4099] (1,0)}
{Sum|Max} {[3000001]~0:1 (0)|[300007,3] (1)|[3,300007] (0)}
Softmax [300007,3]
{ConcatV2 [1000003,3] [1000003,2] 1|GatherV2 [67,3] i32[1000003]~0:66 0|PadV2 [1000003,3] =i32[2,2](1,1,1,1) =[]}
Transpose [70001,3,5] (0,2,1)
ResizeBilinear [1,64,64,3] (601,603)
MatMul [300007,3] =[3,5] > BiasAdd =[5] > Relu6
)"},
};

}  // namespace tfmini::test
