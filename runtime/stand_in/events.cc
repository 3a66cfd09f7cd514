// Events, which threads sleep on. The GPU raises one by writing to its slot in the event page and
// interrupting.
#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <span>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

constexpr u32 most_events = 4096;
constexpr u32 forever = 0xffffffff;
constexpr u32 signal_type = 0;
constexpr u64 quiet_slot = ~u64{0};
constexpr u64 event_page_offset = u64{2} << 62;

struct Event {
  bool exists = false;
  bool resets_itself = false;
  bool is_for_signal = false;
  bool is_signalled = false;
  u64 age = 1;  // It counts the times that it was raised, so that no waiter misses one.
};

struct Events {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Event> list{Event{.exists = true}};  // The id 0 stands for no event.
  u64* page = nullptr;

  bool has(u32 id) const { return id < list.size() && list[id].exists; }
  void raise(u32 id) {
    list[id].is_signalled = true;
    ++list[id].age;
    changed.notify_all();
  }
};

}  // namespace

int create_event(kfd::CreateEvent& request) {
  auto& events = the<Events>();
  const std::lock_guard lock(events.mutex);
  if (request.page != 0) {
    events.page = reinterpret_cast<u64*>(buffer_start(request.page));
    if (events.page == nullptr) return EINVAL;
    std::fill_n(events.page, most_events, quiet_slot);
  }
  const u32 id = std::ranges::find(events.list, false, &Event::exists) - events.list.begin();
  if (id == most_events) return ENOSPC;
  if (id == events.list.size()) events.list.emplace_back();
  events.list[id] = {true, request.auto_reset != 0, request.type == signal_type};
  request.id = request.slot = request.trigger_data = id;
  request.page = request.type == signal_type ? event_page_offset : 0;
  return 0;
}

int destroy_event(u32 id) {
  auto& events = the<Events>();
  const std::lock_guard lock(events.mutex);
  if (!events.has(id)) return EINVAL;
  events.list[id].exists = false;
  events.changed.notify_all();
  return 0;
}

int set_event(u32 id, bool is_signalled) {
  auto& events = the<Events>();
  const std::lock_guard lock(events.mutex);
  if (!events.has(id)) return EINVAL;
  events.list[id].is_signalled = false;
  if (is_signalled) events.raise(id);
  return 0;
}

void interrupt() {
  auto& events = the<Events>();
  const std::lock_guard lock(events.mutex);
  for (u32 id = 0; events.page != nullptr && id < events.list.size(); ++id) {
    if (events.page[id] == quiet_slot) continue;
    events.page[id] = quiet_slot;
    events.raise(id);
  }
}

int wait_events(kfd::WaitEvents& request) {
  note_waiting_thread();
  auto& events = the<Events>();
  const std::span wanted(request.events, request.count);
  const auto all_exist = [&] {
    return std::ranges::all_of(wanted, [&](const kfd::EventData& each) { return events.has(each.id); });
  };
  std::unique_lock lock(events.mutex);
  if (!all_exist()) return EINVAL;

  const auto has_age = [&](const kfd::EventData& each) {
    return events.list[each.id].is_for_signal && each.last_age != 0;
  };
  std::vector<u64> ages;
  for (const kfd::EventData& each : wanted)
    ages.push_back(has_age(each) ? each.last_age : events.list[each.id].age);
  const auto is_over = [&] {
    size_t raised = 0;
    for (size_t i = 0; i < wanted.size(); ++i)
      raised += events.list[wanted[i].id].is_signalled || events.list[wanted[i].id].age != ages[i];
    return raised >= (request.wait_for_all != 0 ? wanted.size() : 1) || !all_exist();
  };
  if (request.timeout_ms == forever) events.changed.wait(lock, is_over);
  request.timed_out = !events.changed.wait_for(lock, std::chrono::milliseconds(request.timeout_ms), is_over);
  if (!all_exist()) return EIO;
  if (request.timed_out != 0) return 0;

  for (kfd::EventData& each : wanted) {
    Event& event = events.list[each.id];
    if (event.resets_itself) event.is_signalled = false;
    if (has_age(each)) each.last_age = event.age;
  }
  return 0;
}

}  // namespace rockpack::stand_in
