// The conda format's functions, as plugin.cc exports them.
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::conda {

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request);
sdk::Artifact write(const sdk::Host& host, const sdk::WriteRequest& request);
sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request);
void index(const sdk::Host& host, const std::vector<sdk::Change>& changes);
sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request);

}  // namespace rockpack::conda
