/* The keys of `serve`, and the rules that join them to the rest. Errors are ERR_INVALID. */
#pragma once

#include "spec/value_type.h"

extern const struct value_type type_port;      /* int */
extern const struct value_type type_http_path; /* const char * */

/* Call this before keys_read(). It refuses the keys that a service cannot use, but drops those that
 * only the profile gave. */
MUST_CHECK int service_reject_unusable_keys(struct spec *spec, struct error *err);

/* Fills in defaults and adds warnings. Call it after command_resolve(). */
MUST_CHECK int service_resolve(struct spec *spec, struct error *err);
