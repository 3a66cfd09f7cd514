// AWS Signature Version 4. libcurl has its own, but 7.88 sorts headers wrongly when one name begins another,
// as x-amz-copy-source begins x-amz-copy-source-if-match, and so cannot sign a conditional copy.
#pragma once

#include "core/store/aws_settings.h"
#include "core/store/http.h"

namespace rockpack {

// Adds the headers that sign `request`, whose URL is already encoded and has its query in order.
void sign_request(HttpRequest& request, const std::string& body_sha256, const AwsCredentials& credentials,
                  const std::string& region, time_t now);

}  // namespace rockpack
