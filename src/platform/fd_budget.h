/* Divides the coordinator's limit on open files. Each worker needs one connection, and each
 * transfer a few more descriptors. Transfers can wait, so only the workers' connections limit a
 * run. */
#pragma once

#include "spec/spec.h"

#define FD_BUDGET_PER_TRANSFER 4

/* Raises this process's soft limit as far as any run needs, or as the hard limit allows. */
void fd_budget_raise_limit(void);

/* How many descriptors a coordinator with this process's limit has for agents and transfers. */
int64_t fd_budget_for_agents(void);

/* How many workers that leaves room for; SPEC_MAX_PARALLEL at most. */
int64_t fd_budget_max_workers(void);

/* Returns a message that the limit is too low for `workers`, with the remedy. The caller frees it.
 */
NEVER_NULL char *fd_budget_explain(int64_t workers);

/* ERR_INVALID if not even one task can run. Warns if fewer will than the file asks for. */
MUST_CHECK int fd_budget_check(const struct spec *spec, struct strlist *warnings,
                               struct error *err);
