#include "kernels/cpu/register.h"

#include "kernels/cpu/array/register.h"
#include "kernels/cpu/audio/register.h"
#include "kernels/cpu/codecs/register.h"
#include "kernels/cpu/control/register.h"
#include "kernels/cpu/data/register.h"
#include "kernels/cpu/fused/register.h"
#include "kernels/cpu/image/register.h"
#include "kernels/cpu/lists/register.h"
#include "kernels/cpu/lookup/register.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/nn/register.h"
#include "kernels/cpu/quantized/register.h"
#include "kernels/cpu/random/register.h"
#include "kernels/cpu/rnn/register.h"
#include "kernels/cpu/sequence/register.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/state/register.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/tuned/register.h"

namespace tfmini {

void RegisterCpuKernels(KernelTable& kernels) {
  RegisterControlKernels(kernels);
  RegisterAttentionKernels(kernels);
  RegisterChainKernels(kernels);
  RegisterDiagonalMaskKernels(kernels);
  RegisterJoinedGatherKernels(kernels);
  RegisterLayerNormKernels(kernels);
  RegisterRandomKernels(kernels);
  RegisterImageKernels(kernels);
  RegisterMathKernels(kernels);
  RegisterAudioKernels(kernels);
  RegisterQuantizedKernels(kernels);
  RegisterRnnKernels(kernels);
  RegisterSequenceKernels(kernels);
  RegisterNnKernels(kernels);
  RegisterArrayKernels(kernels);
  RegisterCodecKernels(kernels);
  RegisterSparseKernels(kernels);
  RegisterLookupKernels(kernels);
  RegisterTextKernels(kernels);
  RegisterListKernels(kernels);
  RegisterDataKernels(kernels);
  RegisterStateKernels(kernels);
  RegisterTunedKernels(kernels);
}

}  // namespace tfmini
