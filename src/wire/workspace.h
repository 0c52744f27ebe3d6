/* Where an agent keeps things under its work folder. The coordinator puts the same paths into
 * commands, and never opens them. They hold no attempt or worker, so every attempt of a task sees
 * the same ones. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

struct workspace {
    char *checkpoint;
    char *output;
    char *code; /* the private copy, under `isolate` */
    char *params_file;
    char *items_file;
    char *module_log; /* what the W&B modules write */
    char *prepared;   /* shared by all tasks */
};

/* `berth` keeps apart the ranks of a task where they share a work folder, and is otherwise 0. */
struct workspace workspace_of(const char *work_dir, int64_t task, int64_t berth);

void workspace_free(struct workspace *workspace);
DEFINE_AUTO_STRUCT(struct workspace, workspace_free)
