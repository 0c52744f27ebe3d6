/* The Python modules that tasks import with nothing installed. The agent carries them. */
#pragma once

#include "base/strlist.h"

enum module_set {
    MODULES_DROVER,  /* `import drover` and Ray's launcher, for every task */
    MODULES_WANDB,   /* through which a script's `wandb.config` and `wandb.log` reach drover */
    MODULES_STARTUP, /* hooks for imports from a private folder, and for the metadata of `wandb` */
    MODULE_SET_COUNT,
};

/* Names the JSON Lines file that MODULES_WANDB writes. A task that has it gets those modules. */
#define MODULES_LOG_VARIABLE "_DROVER_LOG"

/* Appends each module's file name and then its text. */
void modules_add(enum module_set set, struct strlist *out);
