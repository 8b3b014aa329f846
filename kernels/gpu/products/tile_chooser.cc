#include "kernels/gpu/products/tile_chooser.h"

#include <bit>
#include <limits>
#include <mutex>
#include <tuple>

#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/products/stopwatch.h"

namespace tfmini::gpu {
namespace {

constexpr int kMostTimedShapes = 4;
constexpr size_t kMostRemembered = 4096;

// In microseconds. No further tiling is tried once the card has spent this on a shape.
constexpr double kBudget = 2000;
// A library cannot gain enough on shorter work to repay loading its code.
constexpr double kLongWork = 15;
// Its kernels neither start early nor let the next one do so, which timing them alone does not show.
constexpr double kLibraryHandicap = 3;

// Elsewhere nothing is known of how the tiles compare with the libraries until both are timed.
bool AreTilesProven(const TileCard& card) { return card.architecture == 90; }

bool IsCapturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  Check(cudaStreamIsCapturing(stream, &status), "asking whether the stream is captured");
  return status != cudaStreamCaptureStatusNone;
}

TileChoice Race(cudaStream_t stream, const TileCard& card, const std::vector<Tiling>& tilings,
                const TileChooser::Trials& trials) {
  Stopwatch stopwatch(stream);
  TileChoice best = {.timed = true};
  double least = std::numeric_limits<double>::infinity();
  for (const Tiling& tiling : tilings) {
    if (stopwatch.total() > kBudget) break;
    const double time = stopwatch.Time([&] { trials.tiles(tiling); });
    if (time >= least) continue;
    least = time;
    best.tiling = tiling;
  }
  if ((least >= kLongWork || !AreTilesProven(card)) && trials.library() &&
      stopwatch.Time([&] { trials.library(); }) + kLibraryHandicap < least) {
    best.declined = "the library's kernel was faster when both were timed";
  }
  return best;
}

}  // namespace

TileChoice TileChooser::Choose(const KernelContext& context, Precision precision, const Window& window,
                               const Trials& trials) {
  return choices_.Get(std::bit_cast<WindowKey>(window), [&] { return ChooseAnew(context, precision, window, trials); });
}

TileChoice TileChooser::ChooseAnew(const KernelContext& context, Precision precision, const Window& window,
                                   const Trials& trials) {
  CudaStream& stream = CudaStream::Of(context);
  const int ordinal = stream.device().ordinal();
  if (!card_) card_ = TileCard::Of(ordinal, precision);
  const std::vector<Tiling> tilings = PromisingTilings(*card_, precision, window);
  if (tilings.empty()) return {.declined = "it needs sm_80 or later"};
  const TileChoice by_rule = {tilings[0], AreTilesProven(*card_) || ElementsInWord(precision) > 1
                                              ? nullptr
                                              : "on this card it runs only once timed"};
  if (stream.deterministic()) return by_rule;

  // The lock is held while timing, since two threads that timed at once would disturb each other.
  static std::mutex mutex;
  static LruCache<std::tuple<int, Precision, int, WindowKey>, TileChoice> remembered(kMostRemembered);
  const std::scoped_lock lock(mutex);
  TileChoice& choice =
      remembered.Get({ordinal, precision, variant_, std::bit_cast<WindowKey>(window)}, [&] { return by_rule; });
  if (!choice.timed && timed_shapes_ < kMostTimedShapes && !IsCapturing(StreamOf(context)) &&
      trials.tiles(tilings[0])) {
    ++timed_shapes_;
    choice = Race(StreamOf(context), *card_, tilings, trials);
  }
  return choice;
}

}  // namespace tfmini::gpu
