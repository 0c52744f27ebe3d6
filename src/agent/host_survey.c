#include "agent/host_survey.h"

#include <stdlib.h>

#include "base/host_limits.h"

/* A hello must stay small, and no value that means anything is longer. */
#define MAX_VALUE_BYTES 32

struct worker_host host_survey(void)
{
    struct worker_host host = { .cores = host_limits_count_cores(),
                                .limit_millicpus = host_limits_read_cpu(""),
                                .limit_bytes = host_limits_read_memory("") };
    for (const struct library_variable *variable = library_variables; variable->name; variable++) {
        const char *value = getenv(variable->name);
        if (value)
            strlist_addf(&host.variables, "%s=%.*s", variable->name, MAX_VALUE_BYTES, value);
    }
    return host;
}
