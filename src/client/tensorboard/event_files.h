/* Copies TensorBoard's event files into the folder that it shows. TensorBoard keeps a file open and
 * reads on from where it was, so a copy is only ever extended. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* TensorBoard takes every file with such a name for an event file. */
#define EVENT_FILE_NAMES "*tfevents*"

struct event_source {
    const char *folder; /* one of a task's; it may be missing, and may be changing */
    const char *code;   /* files that this folder has too are not the task's own; or NULL */
    bool is_expendable; /* its files may be moved */
};

/* Brings the copies in the folder `to` up to date. A file has the same path there whether it comes
 * from a running task, from a checkpoint or from the output. Links are ignored. Returns how many
 * event files the source has, or -1. */
MUST_CHECK int event_files_copy(struct event_source source, const char *to, struct error *err);
