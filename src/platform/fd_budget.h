/* How the coordinator's file descriptors are shared out. Each worker has a link, and each transfer
 * takes a few more. Transfers can wait their turn, so only the links limit a run. */
#pragma once

#include "spec/spec.h"

#define FD_BUDGET_PER_TRANSFER 4

/* Raises this process's soft limit as far as any run needs, or as the hard limit allows. */
void fd_budget_raise_limit(void);

/* How many a coordinator under this process's limit has for its agents' links and transfers. */
int64_t fd_budget_for_agents(void);

/* How many workers that leaves room for; SPEC_MAX_PARALLEL at most. */
int64_t fd_budget_max_workers(void);

/* Says that the limit is too low for so many workers, and what to do. The caller frees it. */
NEVER_NULL char *fd_budget_explain(int64_t workers);

/* ERR_INVALID if not even one task can run. Warns if fewer will than the file asks for. */
MUST_CHECK int fd_budget_check(const struct spec *spec, struct strlist *warnings,
                               struct error *err);
