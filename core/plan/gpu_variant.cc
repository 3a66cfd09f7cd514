#include "core/plan/gpu_variant.h"

#include "core/plan/select_gpus.h"
#include "core/stage/stage.h"

namespace rockpack {
namespace {

// Each entry's place once the dropped ones are gone.
using Places = std::vector<std::optional<size_t>>;

// A symlink goes with the file that it leads to.
std::vector<bool> with_their_links(const Payload& payload, std::vector<bool> dropped) {
  for (size_t index = 0; index < dropped.size(); ++index) {
    const Entry& entry = payload.entries[index];
    const bool leads_to_dropped = entry.resolves_to && entry.resolves_to->kind == Provider::Kind::payload &&
                                  dropped[entry.resolves_to->entry];
    if (leads_to_dropped) dropped[index] = true;
  }
  return dropped;
}

Places places_of(const std::vector<bool>& dropped) {
  Places places;
  size_t next = 0;
  for (const bool is_dropped : dropped) places.push_back(is_dropped ? std::nullopt : std::optional(next++));
  return places;
}

void renumber(std::vector<Payload>& payloads, size_t which, const std::vector<Places>& places) {
  Payload& payload = payloads[which];
  const auto still_there = [&](Provider& provider) {
    if (provider.kind != Provider::Kind::payload && provider.kind != Provider::Kind::sibling) return true;
    const bool is_own = provider.kind == Provider::Kind::payload;
    const std::optional<size_t> place =
        places[is_own ? which : find_sibling(payloads, payload, provider.package)][provider.entry];
    provider.entry = place.value_or(0);
    return place.has_value();
  };
  std::vector<Entry> kept;
  for (size_t index = 0; index < payload.entries.size(); ++index) {
    if (!places[which][index]) continue;
    Entry& entry = kept.emplace_back(std::move(payload.entries[index]));
    std::vector<Link> links;
    for (Link& link : entry.links)
      if (still_there(link.provider)) links.push_back(std::move(link));
    entry.links = std::move(links);
    if (entry.resolves_to && !still_there(*entry.resolves_to)) entry.resolves_to.reset();
    if (entry.reason.parent) entry.reason.parent = places[which][*entry.reason.parent];
  }
  payload.entries = std::move(kept);
}

}  // namespace

std::vector<Payload> variant_for(const std::vector<Payload>& staged, const std::vector<GpuSpec>& gpus,
                                 const Config& config, Diagnostics& diagnostics) {
  if (gpus.empty()) return staged;
  std::vector<Payload> payloads;
  std::vector<Places> places;
  for (const Payload& payload : staged) {
    GpuSelection selection =
        select_gpus(payload, gpus, config.rules, diagnostics, config.verify.waive_coverage);
    selection.payload.gpus.clear();
    for (const GpuSpec& gpu : gpus) selection.payload.gpus.push_back(gpu.name);
    selection.payload.gpu_variant = config.each_gpu;
    places.push_back(places_of(with_their_links(selection.payload, selection.dropped)));
    payloads.push_back(std::move(selection.payload));
  }
  for (size_t which = 0; which < payloads.size(); ++which) renumber(payloads, which, places);
  return payloads;
}

}  // namespace rockpack
