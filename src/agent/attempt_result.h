/* An attempt's output and ending, held until the coordinator has both on its disk. */
#pragma once

#include "agent/output_spool.h"
#include "agent/secret_masker.h"
#include "agent/serving_task.h"

struct job {
    struct attempt_id id;
    struct replica *replica; /* NULL for any other task */
    struct masker *masker;   /* NULL if it has nothing to mask */
    size_t masks_sent;
    struct spool spool;
    struct commit_notice notice; /* the latest; its `commit` is 0 until there is one */
    int64_t notice_position;     /* in the spool */
    bool notice_sent;
    struct ending ending;
    char *detail; /* these are the ending's texts; `detail` is NULL until there is one */
    char *commit_failure;
    bool ending_sent;
};

/* `spool_folder` is as for spool_new(). */
struct job *job_new(struct attempt_id id, const char *spool_folder);

/* Takes what the task has printed. */
void job_add_output(struct job *job, enum stream stream, struct bytes data);

/* Passes on output that has been held back for long enough. Returns when it next wants a call. */
int64_t job_tend(struct job *job);

/* The notice follows the output so far, and takes the place of any earlier one. */
void job_announce(struct job *job, const struct commit_notice *notice);

/* Copies the ending, all but its id, with its texts masked. */
void job_end(struct job *job, const struct ending *ending);

/* Takes back the ending of a replica that is to run again, and says so in its log. */
void job_reopen(struct job *job);

/* The next message that this connection has not carried; false if there is none. */
bool job_next_message(struct job *job, struct message *message);

/* Starts over for a new connection. */
void job_rewind(struct job *job);

void job_free(struct job *job);
