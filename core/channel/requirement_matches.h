// Which of a channel's files an installer may take for a package's requirements.
#pragma once

#include <functional>

#include "core/channel/listing.h"
#include "core/model/format_info.h"

namespace rockpack {

// Those of `listings` that an installer finds beside `dependent`.
std::vector<Listing> beside(const ListedFile& dependent, std::vector<Listing> listings);

struct ChannelView {
  DependencyKind kind;
  // By normalized name, in the order of publication.
  std::function<std::vector<Listing>(const std::string& name)> listings;
  // If set, a match has to agree with the other requirements too.
  std::function<std::vector<std::string>(const Listing&)> requirements;
};

// For each requirement, whatever its marker, the newest match for each GPU and kind of build. An exact pin
// can take a yanked one.
std::vector<Listing> newest_matches(const std::vector<std::string>& requirements, const ListedFile& dependent,
                                    const ChannelView& channel);

}  // namespace rockpack
