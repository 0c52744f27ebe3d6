/* The keys of `serve`, and the rules that join them to the rest. Errors are ERR_INVALID. */
#pragma once

#include "spec/value_type.h"

extern const struct form form_port;      /* int */
extern const struct form form_http_path; /* const char * */

/* Call it before the keys are read. It refuses the keys that a service cannot use, and drops those
 * that only the profile gave. */
MUST_CHECK int service_clear_keys(struct spec *spec, struct error *err);

/* Call it once the command is settled. It fills in defaults and adds warnings. */
MUST_CHECK int service_settle(struct spec *spec, struct error *err);
