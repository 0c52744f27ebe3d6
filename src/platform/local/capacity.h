/* Whether a run fits this machine. */
#pragma once

#include "platform/backend.h"
#include "spec/launch/launch.h"

struct machine {
    struct capacity capacity;
    struct strlist gpus; /* the UUIDs that the run may use; empty if it asks for none */
};

/* The processors that this process may use, and all the memory. */
int64_t machine_millicpus(void);
int64_t machine_memory_bytes(void);

/* What a machine has for a run. */
struct machine_room {
    int64_t gpus;
    int64_t fits; /* how many times the file's `cpu` and `memory` go into it */
};

/* The two halves of machine_check() that need no machine. */
struct capacity machine_capacity(const struct spec_resources *wanted, struct machine_room room);
void machine_warn_of_crowding(const struct spec *spec, struct machine_room room,
                              struct strlist *warnings);

/* This machine's part of backend_check(), given the first task's launch. */
MUST_CHECK int machine_check(const struct backend_config *config, const struct launch *first,
                             struct machine *machine, struct strlist *warnings, struct error *err);

void machine_free(struct machine *machine);
DEFINE_AUTO_STRUCT(struct machine, machine_free)
