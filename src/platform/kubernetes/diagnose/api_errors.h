/* Reads the API server's reasons for refusing an object. */
#pragma once

#include "platform/kubernetes/diagnose/diagnosis.h"

/* What follows `pods "NAME" is forbidden: ` or the like; failing that, all of `message`. */
const char *api_error_reason(const char *message);

/* For a message that says "exceeded quota". DELAYED if the quota is used up for now, and HOPELESS
 * if it is too small even when unused. */
enum outlook api_error_explain_quota(const char *message, bool is_coordinator, struct buf *out);
