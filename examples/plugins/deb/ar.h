// The container of a .deb: "!<arch>\n", then each member after a header of 60 bytes, padded to an even size.
#pragma once

#include <rockpack/host.hpp>

namespace deb {

namespace sdk = rockpack::sdk;

// Joining and slicing content copies nothing, so the members can be of any size.
sdk::Content join_ar(const sdk::Host& host, const std::vector<sdk::Member>& members, int64_t timestamp);
// The first member whose name has this prefix.
sdk::Content find_in_ar(const sdk::Host& host, sdk::Content archive, std::string_view name);

}  // namespace deb
