#include "core/thread_pool.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "core/float_mode.h"
#include "core/interrupts.h"
#include "core/machine.h"
#include "core/words.h"

namespace ndb {
namespace {

// Shorter puts workers to sleep between a network's layers; longer takes a core from the host.
constexpr std::chrono::microseconds kSpinTime{200};
// After this, the awaited thread may well be waiting for this very core.
constexpr std::chrono::microseconds kSpinAlone{20};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// Whether `done` came true before the spin time was over.
template <class Condition>
bool spin_until(const Condition& done) {
  if (done()) return true;
  const auto start = std::chrono::steady_clock::now();
  for (auto now = start; now - start < kSpinTime; now = std::chrono::steady_clock::now()) {
    for (int turn = 0; turn < 64; ++turn) {
      if (done()) return true;
      relax();
    }
    if (now - start > kSpinAlone) std::this_thread::yield();
  }
  return false;
}

// Threads inherit the signal mask, and signals belong to the host's own threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

enum class Role : uint8_t { none, caller, worker };
constinit thread_local Role role = Role::none;  // in the job that holds the pool

class Pool {
 public:
  // False if another job holds the pool.
  bool try_run(int threads, int64_t count, Task task) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads - 1);
    const int sharing = static_cast<int>(std::min<int64_t>({threads, hired_ + 1, count}));
    for (int share = 0; share < sharing; ++share) {
      shares_[share].next.store(count * share / sharing, std::memory_order_relaxed);
      shares_[share].end = count * (share + 1) / sharing;
    }
    // Last and together, since workers keep taking this line back while they spin.
    share_count_ = sharing;
    task_ = task;
    announce(threads);
    role = Role::caller;
    work(0);
    role = Role::none;
    job_.fetch_add(1);
    while (!spin_until([&] { return inside_.load() == 0; })) {
      if (interruptible_.load(std::memory_order_relaxed) && !failed_) attempt(check_interrupts);
      std::this_thread::yield();
    }

    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    interruptible_.store(false, std::memory_order_relaxed);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

  bool should_abandon() {
    if (!interruptible_.load(std::memory_order_relaxed)) interruptible_ = true;
    return failed_.load(std::memory_order_relaxed);
  }

 private:
  // A thread starts on the same part of every job, whose data its cache is likely to hold.
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void hire(int workers) noexcept {
    if (hired_ >= workers) return;
    const SignalsBlocked blocked;
    try {
      for (; hired_ < workers; ++hired_) std::thread(&Pool::serve, this, hired_ + 1).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads still finish
    }
  }

  void announce(int threads) {
    const bool resized = threads != wanted_.load(std::memory_order_relaxed);
    if (resized) wanted_.store(threads);
    job_.fetch_add(1);
    if (!resized && sleepers_.load() == 0) return;
    // Taking the lock waits out a worker that has tested its condition but does not sleep yet.
    mutex_.lock();
    mutex_.unlock();
    job_posted_.notify_all();
    if (resized) resized_.notify_all();
  }

  template <class Body>
  void attempt(const Body& body) noexcept {
    try {
      body();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void work(int first_share) noexcept {
    attempt([&] {
      for (int turn = 0; turn < share_count_; ++turn) {
        Share& share = shares_[(first_share + turn) % share_count_];
        while (share.next.load(std::memory_order_relaxed) < share.end &&
               !failed_.load(std::memory_order_relaxed)) {
          const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
          if (index < share.end) task_.run(task_.body, index);
        }
      }
    });
  }

  uint64_t jobs_opened() const { return (job_.load() + 1) / 2; }

  [[noreturn]] void serve(int number) {
    pthread_setname_np(pthread_self(), "ndbridge");
    role = Role::worker;
    const DefaultFloatMode mode;
    for (uint64_t seen = 0;;) {
      const auto posted = [&] { return jobs_opened() != seen; };
      if (!spin_until(posted)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        job_posted_.wait(lock, posted);
        --sleepers_;
      }
      seen = jobs_opened();
      // The caller closes a job and then waits for those inside, so this order is safe.
      ++inside_;
      if (job_.load() % 2 == 1 && number < share_count_) work(number);
      --inside_;
      if (number >= wanted_.load()) {
        std::unique_lock lock(mutex_);
        resized_.wait(lock, [&] { return number < wanted_.load(); });
      }
    }
  }

  alignas(64) std::atomic<bool> taken_{false};
  int hired_ = 0;
  std::atomic<int> sleepers_{0};

  alignas(64) std::atomic<uint64_t> job_{0};  // counts openings and closings: odd while open
  std::atomic<bool> failed_{false};
  std::atomic<bool> interruptible_{false};
  std::atomic<int> wanted_{0};
  int share_count_ = 0;
  Task task_{};

  alignas(64) std::atomic<int> inside_{0};
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable resized_;
  std::array<Share, kMaxThreads> shares_{};
};

// Never destroyed, since its threads outlive every static object.
Pool* pool = new Pool;

std::atomic<int> chosen_threads{0};
std::atomic<int> default_threads{0};

// A child has none of the workers, and may be given other processors before its first op.
const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  new (pool) Pool;
  default_threads = 0;
});

int checked_thread_count(int64_t count, std::string_view source) {
  require(count >= 1 && count <= kMaxThreads, source, " must be from 1 to ", kMaxThreads, ", got ",
          count);
  return static_cast<int>(count);
}

int find_default_threads() {
  const char* setting = std::getenv("NDBRIDGE_NUM_THREADS");
  if (setting == nullptr || *setting == '\0') return std::min(usable_processors(), kMaxThreads);
  const std::optional<int64_t> count = parse_number<int64_t>(setting);
  if (!count)
    fail(NDB_INVALID_VALUE, "NDBRIDGE_NUM_THREADS must be a whole number, got ", quoted(setting));
  return checked_thread_count(*count, "NDBRIDGE_NUM_THREADS");
}

}  // namespace

int thread_count() {
  if (role != Role::none) return 1;
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed)) return chosen;
  if (default_threads.load(std::memory_order_relaxed) == 0)
    default_threads = find_default_threads();
  return default_threads.load(std::memory_order_relaxed);
}

void set_thread_count(int64_t count) {
  chosen_threads = checked_thread_count(count, "the number of threads");
}

bool is_pool_thread() { return role == Role::worker; }

bool should_abandon_task() { return role != Role::none && pool->should_abandon(); }

void run_tasks(int64_t count, Task task) {
  const int threads = count > 1 ? thread_count() : 1;
  if (threads > 1 && pool->try_run(threads, count, task)) return;
  for (int64_t index = 0; index < count; ++index) task.run(task.body, index);
}

}  // namespace ndb
