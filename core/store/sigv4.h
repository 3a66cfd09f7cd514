// AWS Signature Version 4. libcurl has its own implementation, but in 7.88 it sorts headers wrongly when one
// name is a prefix of another, as x-amz-copy-source is of x-amz-copy-source-if-match. It therefore cannot
// sign a conditional copy.
#pragma once

#include "core/store/aws_settings.h"
#include "core/store/http.h"

namespace rockpack {

// Adds the headers that sign `request`, whose URL is already encoded and has its query in order.
void sign_request(HttpRequest& request, const std::string& body_sha256, const AwsCredentials& credentials,
                  const std::string& region, time_t now);

}  // namespace rockpack
