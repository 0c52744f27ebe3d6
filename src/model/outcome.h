/* What an attempt produces: its output streams, and the report of how it ended. The enum values
 * are sent on the wire, so add new ones at the end. */
#pragma once

#include "model/ids.h"

enum stream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_METRIC_FILE,
};
#define STREAM_COUNT (STREAM_METRIC_FILE + 1)

/* Why an attempt ended. Some outcomes give a meaning to the `code` in struct ending. */
enum outcome {
    OUTCOME_EXITED,    /* `code` is the exit status */
    OUTCOME_SIGNALLED, /* `code` is the signal */
    OUTCOME_TIMED_OUT,
    OUTCOME_BROKEN, /* the command could not be started, or its files could not be moved */
    OUTCOME_NO_SPACE,
    OUTCOME_NO_FOLDER,   /* the working folder cannot be entered */
    OUTCOME_CANCELLED,   /* the coordinator cancelled it */
    OUTCOME_INTERRUPTED, /* its worker got a signal */
    OUTCOME_LOST,        /* its worker disappeared */
    OUTCOME_NO_MEMORY,   /* the kernel killed it or its worker; `code` is the limit, or 0 */
    OUTCOME_OVERRAN,     /* it filled its worker's disk, which took the worker down */
    OUTCOME_NO_ITEMS,    /* the queue's items could not be listed */
    OUTCOME_BAD_FOLDER,  /* the submitted folder made it unusable; `code` is a bad_folder_cause */
};
#define OUTCOME_COUNT (OUTCOME_BAD_FOLDER + 1)

/* The code of OUTCOME_BAD_FOLDER. These values are sent between processes. */
enum bad_folder_cause {
    BAD_FOLDER_CHANGED = 0,  /* a linked file changed during the attempt */
    BAD_FOLDER_LEFTOVER = 1, /* the attempt began from a file that an earlier run left */
};

/* Whether an attempt that ignored its restored working files has appended to one of them. */
enum appended {
    APPENDED_NONE,    /* it has not, or its lines continue the earlier ones */
    APPENDED_UNCLEAR, /* its lines do not show whether it started over */
    APPENDED_REPEATS, /* its lines begin as the earlier ones did */
};
#define APPENDED_COUNT (APPENDED_REPEATS + 1)

/* Under `preload: auto`, a slot's first attempt starts cold, and its second waits for the imports.
 */
#define PRELOAD_SLOW_STARTS 2

/* How an attempt ended. The agent sends it after all of the attempt's output, once the attempt's
 * processes are gone. The strings are borrowed, and "" if there is nothing to report. */
struct ending {
    struct attempt_id id;
    enum outcome outcome;
    int64_t code;
    const char *detail;
    bool committed_at_exit;
    bool has_output;             /* an output folder was delivered */
    const char *commit_failure;  /* why the commit at exit failed */
    bool started_over;           /* it read none of the restored files, and made its own */
    enum appended read_appended; /* APPENDED_NONE unless it also read the file it appended to */

    /* See agent/runner/startup_timer.h. */
    int64_t startup_ms;        /* spent on starting Python and importing libraries; 0 if unknown */
    bool startup_is_avoidable; /* under `preload: auto` it would have been forked at once */
};
