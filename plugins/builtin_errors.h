// Built-in formats call helpers that throw rockpack's own Error. This carries its notes and help across
// the boundary: `.plan = keeping_help<plan>`.
#pragma once

#include <rockpack/plugin.hpp>

#include "base/error.h"

namespace rockpack {

template <auto function, class Request>
auto keeping_help(const sdk::Host& host, const Request& request) -> decltype(function(host, request)) {
  try {
    return function(host, request);
  } catch (const Error& error) {
    const Diagnostic& first = error.diagnostics().front();
    throw sdk::Failure({first.message, first.notes, first.help});
  }
}

}  // namespace rockpack
