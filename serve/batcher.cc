#include "serve/batcher.h"

#include <algorithm>
#include <cstring>

namespace tfmini::serve {
namespace {

void CopyRows(const Tensor& from, int64_t from_row, Tensor& to, int64_t to_row, int64_t rows) {
  if (from.size() == 0) return;
  const int64_t width = from.size() / from.dim(0);
  if (from.dtype() == DType::kString) {
    std::copy_n(from.data<std::string>() + from_row * width, rows * width, to.data<std::string>() + to_row * width);
    return;
  }
  const size_t bytes = width * DTypeSize(from.dtype());
  std::memcpy(static_cast<char*>(to.raw_data()) + to_row * bytes,
              static_cast<const char*>(from.raw_data()) + from_row * bytes, rows * bytes);
}

Tensor WithRows(const Tensor& like, int64_t rows) {
  Shape shape = like.shape();
  shape[0] = rows;
  return {like.dtype(), shape};
}

}  // namespace

struct Batcher::Member {
  const std::vector<Tensor>* feeds;
  const Caller* caller;
  int64_t first_row;
};

struct Batcher::Batch {
  std::vector<Member> members;
  int64_t rows = 0;
  bool is_full = false;
  bool is_done = false;
  std::condition_variable filled;
  std::condition_variable done;
  std::optional<std::vector<Tensor>> results;
};

std::optional<std::vector<Tensor>> Batcher::Run(const Job& job, const std::vector<Tensor>& feeds,
                                                const Caller& caller) {
  const int64_t rows = !feeds.empty() && feeds[0].rank() > 0 ? feeds[0].dim(0) : 0;
  if (rows == 0 || rows > settings_.most_rows) return std::nullopt;
  Key key = {job, {}};
  for (const Tensor& feed : feeds) {
    if (feed.rank() == 0 || feed.dim(0) != rows) return std::nullopt;
    key.second.push_back(feed.rank());
    key.second.insert(key.second.end(), feed.shape().begin() + 1, feed.shape().end());
  }

  std::unique_lock lock(mutex_);
  std::shared_ptr<Batch>& open = open_[key];
  const auto fill = [](Batch& batch) {
    batch.is_full = true;
    batch.filled.notify_one();
  };
  if (open && open->rows + rows > settings_.most_rows) fill(*std::exchange(open, nullptr));
  if (!open) open = std::make_shared<Batch>();
  const std::shared_ptr<Batch> batch = open;
  const int64_t first_row = batch->members.emplace_back(Member{&feeds, &caller, batch->rows}).first_row;
  if ((batch->rows += rows) == settings_.most_rows) fill(*batch);
  if (first_row == 0) {
    batch->filled.wait_until(lock, std::min(Clock::now() + settings_.timeout, caller.deadline),
                             [&] { return batch->is_full; });
    lock.unlock();
    Lead(key, *batch);
    lock.lock();
    batch->is_done = true;
    batch->done.notify_all();
  }
  batch->done.wait(lock, [&] { return batch->is_done; });
  lock.unlock();

  if (!batch->results || batch->members.size() == 1) return batch->results;
  std::vector<Tensor> own;
  for (const Tensor& result : *batch->results)
    CopyRows(result, first_row, own.emplace_back(WithRows(result, rows)), 0, rows);
  return own;
}

void Batcher::Close(const Key& key, const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = open_.find(key); found != open_.end() && found->second.get() == &batch) open_.erase(found);
}

void Batcher::Lead(const Key& key, Batch& batch) try {
  const Caller all = {.has_hung_up = [&] {
    const std::scoped_lock lock(mutex_);
    return std::ranges::all_of(batch.members, [](const Member& member) { return member.caller->HasLeft(); });
  }};
  SessionPool::Lease lease(pool_, all);
  Close(key, batch);
  std::vector<Tensor> feeds = *batch.members[0].feeds;
  for (size_t i = 0; batch.members.size() > 1 && i < feeds.size(); ++i) {
    feeds[i] = WithRows(feeds[i], batch.rows);
    for (const Member& member : batch.members) {
      const Tensor& feed = (*member.feeds)[i];
      CopyRows(feed, 0, feeds[i], member.first_row, feed.dim(0));
    }
  }
  std::vector<Tensor> results = lease.Run(key.first, feeds);
  settings_.count(batch.rows);
  const auto splits = [&](const Tensor& result) { return result.rank() > 0 && result.dim(0) == batch.rows; };
  if (batch.members.size() == 1 || std::ranges::all_of(results, splits)) batch.results = std::move(results);
} catch (const std::exception&) {
  Close(key, batch);
}

}  // namespace tfmini::serve
