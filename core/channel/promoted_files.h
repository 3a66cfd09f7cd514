// Which files go with a release to another channel, so that it installs there as it does where it is.
#pragma once

#include "core/channel/promote.h"
#include "core/channel/resolver.h"

namespace rockpack {

struct PromotedFile {
  Statement statement;
  // Otherwise it is taken along: a package that was published apart, and that the new channel lacks.
  bool is_of_release = true;
};

class PromotedFiles {
 public:
  PromotedFiles(const Promotion& promotion, const ChannelContext& destination);

  // Each comes after those that it needs.
  std::vector<PromotedFile> read();

  struct Outcome {
    std::map<size_t, std::string> obstacles;  // Why each of these could not be installed in the new channel.
    std::set<size_t> unneeded;                // Those that were taken along for something that stays behind.
  };
  // Given the gate's verdicts on them, in their order.
  Outcome review(const std::vector<Statement>& judged, const std::vector<PromotedFile>& files);

 private:
  const std::vector<Listing>& listings_in(const Store& store, const std::string& name);
  bool is_in_destination(const Listing& file) const { return in_destination_.contains(file.path); }
  // The destination's files, then the arriving ones, and then the rest of the source's.
  GraphSource both_channels(std::vector<Listing> arriving);

  const Promotion& promotion_;
  const ChannelContext& destination_;
  std::map<const Store*, std::vector<std::string>> names_;
  std::map<std::pair<const Store*, std::string>, std::vector<Listing>> listings_;
  std::set<std::string> in_destination_;  // The paths of the pages that were read.
};

}  // namespace rockpack
