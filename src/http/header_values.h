/* The header values and statuses of HTTP messages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

#define HTTP_USER_AGENT "drover/" DROVER_VERSION

/* True if `value` has no control character, and so cannot break out of a header's line. */
bool http_is_valid_header_value(const char *value);

/* Returns the value of an Authorization header for Basic authentication. The caller frees it. */
NEVER_NULL char *http_basic_authorization(const char *user, const char *password);

/* Parses a Retry-After header that holds seconds, and caps the delay at a day. Returns false, and
 * leaves `out_ms` unchanged, if `value` is NULL or anything else. */
bool http_parse_retry_after(const char *value, int64_t *out_ms);

/* True for 408, 429 and 5xx, after which the same request may succeed later. */
bool http_status_is_transient(int status);
