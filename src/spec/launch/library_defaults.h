/* The variables that keep a task's libraries from taking all the cores or all of a shared GPU's
 * memory. None of them overrides what the user has set, in the file, the shell or the image, even
 * under another name. model/worker_host.h lists them. */
#pragma once

#include "model/worker_host.h"
#include "spec/spec.h"

/* The tasks that draw on the same CPUs. */
struct cpu_sharers {
    int64_t tasks;     /* at least 1; locally, each rank of a gang counts */
    int64_t millicpus; /* that a container has asked for; 0 if it has not */
    bool is_prepare;
};

/* Returns how many threads each of a task's processes gets, or 0 to leave that to its libraries. */
int64_t library_count_threads(const struct spec *spec, const struct worker_host *host,
                              struct cpu_sharers sharers);

/* Appends the thread variables that the host's tasks inherit, and then those that give `threads`
 * unless that is 0. Those in the file's `env` and `secrets` are left out. */
void library_list_threads(const struct spec *spec, const struct worker_host *host, int64_t threads,
                          struct strlist *out);

/* True if library_list_threads() would list this NAME=VALUE, were the host's tasks to inherit it.
 */
bool library_keeps_inherited(const struct spec *spec, const char *entry);

/* Appends the variables for a task that shares a GPU, if the spec's tasks do. */
void library_add_gpu_sharing(const struct spec *spec, const struct worker_host *host,
                             struct strlist *env);
