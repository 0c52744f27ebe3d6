/* Checks a run against this machine's CPUs, memory and GPUs. */
#pragma once

#include "platform/backend.h"
#include "platform/local/gpu_discovery.h"
#include "spec/launch/launch.h"

struct machine {
    struct capacity capacity;
    struct gpu_list gpus; /* that the run may use; empty if it asks for none */
    bool needs_uuids;     /* its tasks would not read an index as nvidia-smi does */
};

/* The CPUs that this process may use, and the machine's total memory. */
int64_t machine_millicpus(void);
int64_t machine_memory_bytes(void);

/* See `needs_uuids`. `first` is the launch of a task that inherits `environment`. */
bool machine_needs_uuids(const struct strlist *environment, const struct launch *first);

/* The resources that a machine has for a run. */
struct machine_resources {
    int64_t gpus;
    int64_t fits; /* how many times the file's `cpu` and `memory` fit into the machine */
};

/* The parts of machine_check() that do no I/O. */
struct capacity machine_capacity(const struct spec_resources *wanted,
                                 struct machine_resources available);
void machine_warn_if_oversubscribed(const struct spec *spec, struct machine_resources available,
                                    struct strlist *warnings);

/* Fills a zeroed `machine`, and fails as backend_check() does. `first` is the first task's launch.
 */
MUST_CHECK int machine_check(const struct backend_config *config, const struct launch *first,
                             struct machine *machine, struct strlist *warnings, struct error *err);

void machine_free(struct machine *machine);
DEFINE_AUTO_STRUCT(struct machine, machine_free)
