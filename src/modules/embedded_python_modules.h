/* Python modules embedded in the agent, which tasks can import without installing anything. */
#pragma once

#include "base/strlist.h"

enum module_set {
    MODULES_DROVER,  /* `import drover` and Ray's launcher, for every task */
    MODULES_WANDB,   /* connects a script's `wandb.config` and `wandb.log` to drover */
    MODULES_STARTUP, /* import hooks for the private directory and for some libraries */
    MODULES_PRELOAD, /* the package PRELOAD_PACKAGE, which is never on a task's path */
    MODULE_SET_COUNT,
};

#define PRELOAD_PACKAGE "_drover_preload"

/* The path of the JSON Lines file that MODULES_WANDB writes. Only a task with this variable gets
 * those modules. */
#define MODULES_LOG_VARIABLE "_DROVER_LOG"

/* An assignment has this variable if its command is to be forked from a preloading process. It
 * holds the revision's number, and then the words of `preload`, with spaces between them. */
#define PRELOAD_VARIABLE "_DROVER_PRELOAD"

/* Appends two items for each module of the set: its file name, and then its source text. */
void modules_add(enum module_set set, struct strlist *out);
