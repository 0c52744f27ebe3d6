#include "http/header_values.h"

#include <string.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/number.h"

bool http_is_valid_header_value(const char *value)
{
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        if (*at < ' ' || *at == 0x7f)
            return false;
    return true;
}

char *http_basic_authorization(const char *user, const char *password)
{
    AUTO_FREE char *pair = xasprintf("%s:%s", user, password);
    struct buf value = { 0 };
    buf_adds(&value, "Basic ");
    base64_add(&value, pair, strlen(pair));
    return buf_steal(&value);
}

bool http_parse_retry_after(const char *value, int64_t *out_ms)
{
    int64_t seconds;
    if (!value || !number_parse_int(value, &seconds) || seconds < 0)
        return false;
    *out_ms = MIN(seconds, DAY_MS / SECOND_MS) * SECOND_MS;
    return true;
}

bool http_status_is_transient(int status)
{
    return status == 408 || status == 429 || status >= 500;
}
